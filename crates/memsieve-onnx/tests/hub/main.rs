//! Downloads, against a hub on loopback.
#![allow(clippy::unwrap_used)]

mod caching;
mod mock;
mod redirects;
mod retries;
mod tokens;
