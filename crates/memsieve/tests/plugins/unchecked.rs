//! A plugin that opts out of the layout check.
#![allow(missing_docs, unsafe_code)]

use memsieve_plugin::boundary::abi::ModuleRef;

#[abi_stable::export_root_module]
#[unsafe_no_layout_constant]
pub fn module() -> ModuleRef {
    unreachable!("the host refuses this library before it asks for the module")
}
