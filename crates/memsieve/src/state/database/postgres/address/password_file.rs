//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::PathBuf;

use tokio_postgres::Config;

use super::endpoint::Endpoint;
use super::options::Options;

/// The password of the first line that matches. A file that cannot be read has none.
pub(super) fn look_up(options: &Options, endpoint: &Endpoint, config: &Config) -> Option<Vec<u8>> {
    let named = options.get("passfile").map(PathBuf::from);
    let file = named.or_else(|| options.usual_file(".pgpass", "pgpass.conf"))?;
    let metadata = fs::metadata(&file).ok().filter(fs::Metadata::is_file)?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        tracing::warn!(
            "`{}` is not used, since others have access to it; run `chmod 600` on it",
            file.display()
        );
        return None;
    }
    let port = endpoint.port.to_string();
    let wanted = [endpoint.listed_host(), &port, config.get_dbname()?, config.get_user()?];
    let text = fs::read(&file).ok()?;
    let mut lines = text.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#"));
    lines.find_map(|line| password_in(line.strip_suffix(b"\r").unwrap_or(line), wanted))
}

fn password_in(mut line: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    for value in wanted {
        let is_wildcard = line.starts_with(b"*:");
        let (field, rest) = split_field(line);
        if !is_wildcard && field != value.as_bytes() {
            return None;
        }
        line = rest?;
    }
    Some(split_field(line).0)
}

/// The first field without its backslashes, and what follows its colon if it has one.
fn split_field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    let mut bytes = line.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(bytes.next().copied().unwrap_or(byte)),
            _ => field.push(byte),
        }
    }
    (field, None)
}
