//! The C boundary of a loaded plugin: the only module that knows abi_stable or holds `unsafe`.
//!
//! [`Module`] is frozen, since abi_stable rejects every older plugin once a field is added.
//! New features go into the [protocol](super::protocol) that it carries.
#![allow(unsafe_code)]

use std::path::Path;
use std::sync::Arc;

use abi_stable::library::{
    __call_root_module_loader, CheckTypeLayout, LibHeader, LibraryError, RootModule, RootModuleResult,
    lib_header_from_path,
};
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{RSlice, RVec};
use abi_stable::{StableAbi, declare_root_module_statics, package_version_strings};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::dispatch::contain_panic;
use super::logs;
use super::protocol::{Answer, Ask, Plugin, Reply, Request, Services};
use crate::{Error, Result};

/// The version of this SDK, which a plugin must share with its host.
pub const SDK_VERSION: &str = env!("CARGO_PKG_VERSION");

#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = ModuleRef)))]
pub struct Module {
    #[sabi(last_prefix_field)]
    pub call: extern "C" fn(request: RSlice<'_, u8>, host: Callback) -> RVec<u8>,
}

impl RootModule for ModuleRef {
    declare_root_module_statics! {ModuleRef}
    const BASE_NAME: &'static str = "memsieve_plugin";
    const NAME: &'static str = "memsieve_plugin";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}

/// The host's services. It is valid only until the call that was given it returns.
#[repr(C)]
#[derive(StableAbi)]
pub struct Callback {
    services: *const (),
    ask: unsafe extern "C" fn(services: *const (), ask: RSlice<'_, u8>) -> RVec<u8>,
}

// SAFETY: the pointer stands for a `&dyn Services`, and `Services` requires `Sync`.
unsafe impl Sync for Callback {}

/// An encoding error leaves the payload empty, which the other side reports when it decodes.
fn encode(message: &impl Serialize) -> RVec<u8> {
    rmp_serde::to_vec_named(message).unwrap_or_default().into()
}

fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    rmp_serde::from_slice(payload)
        .map_err(|error| Error::failed(format!("host and plugin do not understand each other: {error}")))
}

// The plugin's side.

pub type Header = LibHeader;

/// `export_detector!` implements this for each plugin, since a static cannot be generic.
pub trait Export {
    fn plugin() -> &'static dyn Plugin;
}

pub const fn header<E: Export>() -> Header {
    extern "C" fn construct<E: Export>() -> RootModuleResult {
        __call_root_module_loader(|| Module { call: serve::<E> }.leak_into_prefix())
    }
    // SAFETY: the constructor returns a `ModuleRef`, the type that the header declares.
    unsafe { LibHeader::from_constructor::<ModuleRef>(construct::<E>, CheckTypeLayout::Yes) }
}

extern "C" fn serve<E: Export>(payload: RSlice<'_, u8>, host: Callback) -> RVec<u8> {
    let (reply, records) = match decode::<(Request, usize)>(&payload) {
        Ok((request, verbosity)) => logs::collect(verbosity, || E::plugin().call(request, &host)),
        Err(error) => (Err(error), Vec::new()),
    };
    encode(&(reply, records))
}

impl Services for Callback {
    fn ask(&self, ask: Ask) -> Result<Answer> {
        // SAFETY: `serve` only lends the callback out, so the host's call is still in progress.
        let answer = unsafe { (self.ask)(self.services, encode(&ask).as_rslice()) };
        decode(&answer)?
    }
}

// The host's side.

/// Why a file could not be loaded as a plugin.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("is not a library that this machine can load ({0})")]
    NotALibrary(String),
    #[error("is a library, but not a memsieve plugin")]
    NotAPlugin,
    #[error("was built with memsieve-plugin {0}, but this host needs {SDK_VERSION}")]
    OtherSdk(String),
    #[error("opts out of the check on its binary interface")]
    Unchecked,
    #[error("has a binary interface that differs from memsieve-plugin {SDK_VERSION}")]
    OtherLayout,
}

struct Loaded(ModuleRef);

/// Opens a plugin for the life of the process. This runs its code, so check its hash first.
pub fn load(path: &Path) -> Result<Arc<dyn Plugin>, LoadError> {
    let library = open_bound(path).map_err(|error| not_a_library(&error, path))?;
    // A library may have started threads, so it can never be unloaded safely.
    std::mem::forget(library);

    // `RootModule::load_from_file` would return the first plugin for every later path.
    let header = lib_header_from_path(path).map_err(|error| match error {
        LibraryError::GetSymbolError { .. } => LoadError::NotAPlugin,
        _ => LoadError::OtherLayout,
    })?;
    let version = header.version_strings().version.as_str();
    if header.root_mod_consts().base_name() != ModuleRef::BASE_NAME {
        return Err(LoadError::NotAPlugin);
    }
    if release_line(version) != release_line(SDK_VERSION) {
        return Err(LoadError::OtherSdk(version.to_owned()));
    }
    if header.layout().is_none() {
        return Err(LoadError::Unchecked);
    }
    let module = header.init_root_module().map_err(|_| LoadError::OtherLayout)?;
    Ok(Arc::new(Loaded(module)))
}

/// Keeps the system's own message but for the path, which the host's error names already.
fn not_a_library(error: &libloading::Error, path: &Path) -> LoadError {
    let cause = match std::error::Error::source(error) {
        Some(source) => source.to_string(),
        None => error.to_string(),
    };
    let path_prefix = format!("{}: ", path.display());
    LoadError::NotALibrary(cause.trim_start_matches(&path_prefix).to_owned())
}

/// Binds every symbol at once. Bound lazily, a missing one would end the process in mid-call.
#[cfg(unix)]
fn open_bound(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
    // SAFETY: opening runs the library's initialisers; the operator vouches for them in the policy.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Into::into)
}

#[cfg(not(unix))]
fn open_bound(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: opening runs the library's initialisers; the operator vouches for them in the policy.
    unsafe { libloading::Library::new(path) }
}

/// The part of a version that compatible releases share, by Cargo's rule.
fn release_line(version: &str) -> Vec<&str> {
    let shared_parts = if version.starts_with("0.") { 2 } else { 1 };
    version.split('.').take(shared_parts).collect()
}

impl Plugin for Loaded {
    fn call(&self, request: Request, services: &dyn Services) -> Result<Reply> {
        let host = Callback { services: (&raw const services).cast(), ask: answer_plugin };
        let call_plugin = self.0.call();
        let encoded_request = encode(&(request, logs::verbosity()));
        let encoded_reply = call_plugin(encoded_request.as_rslice(), host);
        let (reply, records) = decode::<(Result<Reply>, _)>(&encoded_reply)?;
        logs::replay(records);
        reply
    }
}

unsafe extern "C" fn answer_plugin(services: *const (), payload: RSlice<'_, u8>) -> RVec<u8> {
    // SAFETY: `Loaded::call` made the pointer from a `&dyn Services` that outlives the plugin's call.
    let services = unsafe { *services.cast::<&dyn Services>() };
    encode(&contain_panic(|| services.ask(decode(&payload)?)))
}
