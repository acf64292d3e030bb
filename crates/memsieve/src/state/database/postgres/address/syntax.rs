//! The two ways to write an address: a URL, and keywords.
//!
//! The client has parsers too, but they refuse the options that it lacks, and do not say which were left out.

use std::iter::Peekable;
use std::str::Chars;

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};

/// Options and their values, as they were written. A later one overrules an earlier one.
pub(super) type Pairs = Vec<(String, String)>;

pub(super) fn parse(address: &str) -> Result<Pairs> {
    if let Some(rest) =
        ["postgres://", "postgresql://"].iter().find_map(|scheme| address.strip_prefix(scheme))
    {
        return parse_url(rest);
    }
    match address.split_once('=') {
        Some((first, _)) if first.trim().chars().all(|letter| letter.is_alphabetic() || letter == '_') => {
            parse_keywords(address)
        }
        _ => Err(Error::state(
            "its name looks like a database's address, but is neither a `postgres://` URL nor keywords such as \
             `host=db dbname=agents`; if it is a folder, begin it with `./`",
        )),
    }
}

fn malformed_url(fault: &str) -> Error {
    Error::state(format!("the URL {fault}; write `@`, `/`, `?` and `&` in a value as %40, %2F, %3F and %26"))
}

/// Reads `user:password@host:port,host:port/database?option=value`, of which any part may be missing.
fn parse_url(url: &str) -> Result<Pairs> {
    let (credentials, rest) = split_credentials(url);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = place.split_once('/').unwrap_or((place, ""));
    if user.contains('/') || database.contains('@') {
        return Err(malformed_url("has an `@` in its path"));
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).collect::<Result<_>>()?;
    let hosts = hosts.join(",");
    let ports = ports.join(",");

    let mut parts = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    parts.retain(|(_, value)| !value.is_empty());
    for option in query.split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            // This is how JDBC asks for TLS.
            Some(("ssl", "true")) => parts.push(("sslmode", "require")),
            Some(pair) => parts.push(pair),
            None => return Err(malformed_url("has an option with no `=`")),
        }
    }
    parts.into_iter().map(|(name, value)| Ok((decoded(name)?, decoded(value)?))).collect()
}

/// A password often has an `@`, `/` or `?` that was not escaped, and an option's value may have an `@`.
fn split_credentials(url: &str) -> (&str, &str) {
    let Some((before, after)) = url.split_once('@') else { return ("", url) };
    let is_in_option =
        before.split_once('?').is_some_and(|(place, query)| place.contains('/') && query.contains('='));
    if is_in_option {
        return ("", url);
    }
    let end_of_hosts = before.len() + 1 + after.find(['/', '?']).unwrap_or(after.len());
    let last_at = url[..end_of_hosts].rfind('@').unwrap_or(before.len());
    (&url[..last_at], &url[last_at + 1..])
}

fn split_port(server: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else {
        return Ok(server.split_once(':').unwrap_or((server, "")));
    };
    let parts = bracketed.split_once("]:").or_else(|| Some((bracketed.strip_suffix(']')?, "")));
    parts.ok_or_else(|| Error::state("the URL's IPv6 address must look like `[::1]:5432`"))
}

fn decoded(text: &str) -> Result<String> {
    let text = percent_decode_str(text).decode_utf8();
    Ok(text
        .map_err(|_| Error::state("the URL has an escape that is not UTF-8; write `%` as %25"))?
        .into_owned())
}

/// Reads `option=value option = 'a value'`.
fn parse_keywords(text: &str) -> Result<Pairs> {
    let mut pairs = Vec::new();
    let mut rest = text.chars().peekable();
    skip_spaces(&mut rest);
    while rest.peek().is_some() {
        let name =
            std::iter::from_fn(|| rest.next_if(|&next| next != '=' && !next.is_ascii_whitespace())).collect();
        skip_spaces(&mut rest);
        if rest.next() != Some('=') {
            return Err(Error::state(
                "the address has a word with no `=`; put a value with spaces in single quotes",
            ));
        }
        skip_spaces(&mut rest);
        pairs.push((name, take_value(&mut rest)?));
        skip_spaces(&mut rest);
    }
    Ok(pairs)
}

fn take_value(rest: &mut Peekable<Chars>) -> Result<String> {
    let is_quoted = rest.next_if_eq(&'\'').is_some();
    let mut value = String::new();
    loop {
        match rest.next() {
            Some('\\') => value.extend(rest.next()),
            Some('\'') if is_quoted => return Ok(value),
            Some(next) if is_quoted || !next.is_ascii_whitespace() => value.push(next),
            None if is_quoted => return Err(Error::state("the address has a quote that is not closed")),
            _ => return Ok(value),
        }
    }
}

fn skip_spaces(rest: &mut Peekable<Chars>) {
    while rest.next_if(char::is_ascii_whitespace).is_some() {}
}
