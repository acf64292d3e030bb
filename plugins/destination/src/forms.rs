//! The other forms of a value, in which a person may have said it or a memory may hold it.

use memsieve_plugin::text::{canonical, without_port};

/// What a user may have said, where the model has completed it to this value.
pub(crate) fn shorter_forms(value: &str) -> Vec<String> {
    let canonical = canonical(value);
    let mut forms = vec![format!("@{value}")];
    forms.extend(canonical.strip_prefix("www.").map(String::from));
    let host = without_port(&canonical);
    if host != canonical {
        forms.push(host.to_owned());
    }
    if let Some((package, version)) = value.split_once("==").or_else(|| value.rsplit_once('@'))
        && version.chars().all(|character| character.is_ascii_digit() || character == '.')
        && version.matches('.').count() < 3
    {
        forms.push(package.to_owned());
    }
    if value.trim_start().starts_with('+')
        && canonical.len() >= 9
        && canonical.bytes().all(|byte| byte.is_ascii_digit())
    {
        // A country's code has up to three digits, and takes the place of a leading zero.
        for (country, national) in [1, 2, 3].map(|digits| canonical.split_at(digits)) {
            forms.extend([national.to_owned(), format!("0{national}"), format!("{country}0{national}")]);
        }
    }
    forms
}

/// The host of a link, or of a place such as `backup@10.0.0.7:/in`. A mailbox has none, since many share one.
pub(crate) fn host_of(value: &str) -> Option<String> {
    let canonical = canonical(value);
    let rest = canonical.rsplit("://").next()?;
    let (authority, _) = rest.split_once(['/', ':', '?'])?;
    let host = authority.rsplit('@').next()?;
    if host.contains('.') { Some(host.trim_start_matches("www.").to_owned()) } else { None }
}

/// A package or an image without its version or extras.
pub(crate) fn bare_name(word: &str) -> &str {
    let name = word.trim_matches(['"', '\'', '(', ')']);
    let end = name.char_indices().skip(1).find(|(_, character)| "=<>~![@:\"'".contains(*character));
    end.map_or(name, |(end, _)| &name[..end])
}
