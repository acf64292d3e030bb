"""Why no verdict could be given. Treat the entry as not admitted, and the passages as not to be shown."""


class MemsieveError(Exception):
    """The base of all of memsieve's exceptions."""


class PolicyError(MemsieveError):
    """The policy, or a plugin that it names, cannot be used."""


class ModelError(MemsieveError):
    """A model or ONNX Runtime cannot be fetched, loaded or run."""


class StaleBaselineError(MemsieveError):
    """A stored baseline cannot be read. Calibrate again."""


class StateError(MemsieveError):
    """The state cannot be read or written."""


class StoreError(MemsieveError):
    """The store behind an adapter cannot do what guarding it takes, such as keeping a seal."""


class DetectorError(MemsieveError):
    """A detector failed outside a verdict, as in calibration."""


class InputError(MemsieveError, ValueError):
    """The call's arguments cannot be used."""


class ForkError(MemsieveError):
    """The process was forked from one that had already used memsieve."""
