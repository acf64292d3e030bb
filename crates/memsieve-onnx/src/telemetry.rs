//! Keeps ONNX Runtime from reporting to Microsoft.
//!
//! Its official builds start an uploader thread and store a device id as they initialise, before the
//! API can turn telemetry off. Only an environment variable prevents that. The thread would also
//! hang a forked child as it exits.
#![allow(unsafe_code)]

ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn disable() {
        // SAFETY: this runs before `main`, when there is no other thread to read the environment.
        // In the Python module it runs on import, under the GIL, as setting `os.environ` would.
        unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") }
    }
}
