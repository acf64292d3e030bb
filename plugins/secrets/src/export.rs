//! The same detector as a library that a policy can load.

memsieve_plugin::export_detector!(memsieve_secrets::Secrets);
