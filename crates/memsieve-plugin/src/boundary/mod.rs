//! The seam between a host and a detector. Hosts use this module; authors never need it.
//!
//! A detector is a [`Plugin`](protocol::Plugin): one call that takes a request and gives a reply.
//! A linked detector's [`Dispatcher`] is called directly. A loaded one's is called through [`abi`],
//! which only serialises the same messages, so that both run the same code.

pub mod abi;
pub(crate) mod checks;
mod dispatch;
mod instance;
pub mod logs;
pub mod protocol;
mod settings;

pub use dispatch::Dispatcher;
pub use instance::Instance;

/// Makes this crate a plugin that a policy can load. Use it once, in a crate built as a `cdylib`.
#[macro_export]
macro_rules! export_detector {
    ($detector:ty) => {
        #[cfg(panic = "abort")]
        compile_error!("build a memsieve plugin with `panic = \"unwind\"`, or a panic would end its host");

        const _: () = {
            use $crate::boundary::{Dispatcher, abi};

            struct Exported;

            impl abi::Export for Exported {
                fn plugin() -> &'static dyn $crate::boundary::protocol::Plugin {
                    static PLUGIN: Dispatcher<$detector> = Dispatcher::new();
                    &PLUGIN
                }
            }

            // abi_stable looks for this name. Its own export macro would make authors depend on it.
            #[unsafe(export_name = "_1as_0lib_1header_0root_bmodule_bloader")]
            static HEADER: abi::Header = abi::header::<Exported>();
        };
    };
}
