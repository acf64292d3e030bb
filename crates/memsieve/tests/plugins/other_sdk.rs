//! A plugin built for another version of the SDK.
#![allow(missing_docs, unsafe_code)]

use abi_stable::library::RootModule;
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_types::VersionStrings;

#[repr(C)]
#[derive(abi_stable::StableAbi)]
#[sabi(kind(Prefix(prefix_ref = ModuleRef)))]
pub struct Module {
    #[sabi(last_prefix_field)]
    pub other: u8,
}

impl RootModule for ModuleRef {
    abi_stable::declare_root_module_statics! {ModuleRef}
    const BASE_NAME: &'static str = "memsieve_plugin";
    const NAME: &'static str = "memsieve_plugin";
    const VERSION_STRINGS: VersionStrings = VersionStrings::new("0.99.0");
}

#[abi_stable::export_root_module]
pub fn module() -> ModuleRef {
    Module { other: 0 }.leak_into_prefix()
}
