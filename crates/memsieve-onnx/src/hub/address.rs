//! Where a redirect leads, and whether that is still the same server.

use ureq::http::Uri;

pub(super) const HUGGING_FACE: &str = "https://huggingface.co";

/// The address that a `Location` header names, in a reply from `base`.
pub(super) fn join(base: &Uri, location: &str) -> Option<Uri> {
    let scheme = base.scheme_str()?;
    let authority = base.authority()?;
    let has_scheme = location.split(['/', '?']).next()?.ends_with(':');
    let absolute = if has_scheme {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else if location.starts_with('?') {
        format!("{scheme}://{authority}{}{location}", base.path())
    } else {
        let (folder, _) = base.path().rsplit_once('/')?;
        format!("{scheme}://{authority}{folder}/{location}")
    };
    absolute.parse().ok()
}

/// Whether two addresses have the same scheme, host and port.
pub(super) fn is_same_origin(one: &Uri, other: &Uri) -> bool {
    let host = |address: &Uri| address.host().map(str::to_ascii_lowercase);
    one.scheme() == other.scheme() && host(one) == host(other) && port(one) == port(other)
}

fn port(address: &Uri) -> u16 {
    let usual = if address.scheme_str() == Some("https") { 443 } else { 80 };
    address.port_u16().unwrap_or(usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_leads_to_the_same_origin_only_with_the_same_scheme_host_and_port() {
        let base = Uri::from_static("https://hub.example/a/b?c");
        for (location, target, is_same) in [
            ("/new?from=https://cdn.example", "https://hub.example/new?from=https://cdn.example", true),
            ("new", "https://hub.example/a/new", true),
            ("?d", "https://hub.example/a/b?d", true),
            ("https://HUB.example:443/new", "https://hub.example:443/new", true),
            ("//cdn.example/new", "https://cdn.example/new", false),
            ("http://hub.example:443/new", "http://hub.example:443/new", false),
            ("https://hub.example:8443/new", "https://hub.example:8443/new", false),
            ("https://hub.example@cdn.example/new", "https://hub.example@cdn.example/new", false),
        ] {
            let joined = join(&base, location).unwrap();
            assert_eq!(joined, Uri::from_static(target));
            assert_eq!(is_same_origin(&base, &joined), is_same, "{location}");
        }
    }
}
