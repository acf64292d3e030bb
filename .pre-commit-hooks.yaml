# For the pre-commit framework. It runs the `memsieve` command that is on the PATH.
- id: memsieve
  name: memsieve
  description: Finds poison in the memory, rule and skill files of coding agents
  entry: memsieve scan --only-memory --
  language: system
  # The models are loaded once.
  require_serial: true
