//! What each `sslmode` means, and the files that go with it. They are read for each connection, so that a
//! renewed certificate needs no restart.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{CertificateError, ClientConfig, InconsistentKeys, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::options::Options;
use super::verifier::{Roots, Verifier};
use crate::error::{Error, Result};

/// The value of `sslrootcert` that stands for the system's certificates.
const SYSTEM: &str = "system";

/// The values of `sslmode`, from the weakest up.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    /// libpq's default is `prefer` everywhere, under which anyone on the way could read the seal keys.
    pub fn of(options: &Options, is_loopback: bool) -> Result<Self> {
        let trusts_system = options.get("sslrootcert") == Some(SYSTEM);
        let is_direct = options.get("sslnegotiation") == Some("direct");
        let mode = match options.get("sslmode") {
            None if is_loopback && !trusts_system => Self::Prefer,
            None | Some("verify-full") => Self::VerifyFull,
            Some("verify-ca") => Self::VerifyCa,
            Some("require") => Self::Require,
            Some("prefer") => Self::Prefer,
            Some("allow") => Self::Allow,
            Some("disable") => Self::Disable,
            Some(_) => {
                return Err(Error::state(
                    "`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        if trusts_system && mode != Self::VerifyFull {
            return Err(Error::state("`sslrootcert=system` needs `sslmode=verify-full`"));
        }
        if is_direct && mode < Self::Require {
            return Err(Error::state("`sslnegotiation=direct` needs `sslmode=require` or a stronger one"));
        }
        Ok(mode)
    }

    /// The ways to connect, each of which is tried if the one before it fails.
    pub fn attempts(self) -> &'static [SslMode] {
        match self {
            Self::Disable => &[SslMode::Disable],
            Self::Allow => &[SslMode::Disable, SslMode::Prefer],
            Self::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Self::Require | Self::VerifyCa | Self::VerifyFull => &[SslMode::Require],
        }
    }
}

pub(super) fn connector(options: &Options, mode: Mode) -> Result<MakeRustlsConnect> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider));
    let builder = builder.with_protocol_versions(&versions(options)?).map_err(Error::state)?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier(options, mode, &provider)?);
    let mut config = match client_certificate(options, &provider)? {
        Some(certificate) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certificate))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = options.get("sslsni") != Some("0");
    // A server accepts `sslnegotiation=direct` only with this.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// Words the refusal of a server's certificate, if the error is one.
pub(super) fn refusal_in(label: &str, error: &tokio_postgres::Error) -> Option<Error> {
    let cause = std::error::Error::source(error)?.downcast_ref::<io::Error>()?.get_ref()?;
    let rustls::Error::InvalidCertificate(fault) = cause.downcast_ref()? else { return None };
    let fault = match fault {
        fault if lacks_root(fault) => {
            "it is not from a trusted CA; give that CA's certificate as `sslrootcert`".to_owned()
        }
        CertificateError::NotValidForName => "it is for another host".to_owned(),
        other => other.to_string(),
    };
    Some(Error::state(format!("{label}: the server's certificate is refused: {fault}")))
}

/// The verifier accepts a self-signed certificate, or one of version 1, once the root file vouches for it.
fn lacks_root(fault: &CertificateError) -> bool {
    match fault {
        CertificateError::Other(other) => matches!(
            other.0.downcast_ref(),
            Some(webpki::Error::CaUsedAsEndEntity | webpki::Error::UnsupportedCertVersion)
        ),
        _ => matches!(fault, CertificateError::UnknownIssuer | CertificateError::BadSignature),
    }
}

fn versions(options: &Options) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let minor_version = |name, default| match options.get(name).map(str::to_ascii_lowercase).as_deref() {
        None => Ok(default),
        Some("tlsv1" | "tlsv1.1") => Ok(1),
        Some("tlsv1.2") => Ok(2),
        Some("tlsv1.3") => Ok(3),
        Some(_) => Err(Error::state(format!("`{name}` must be TLSv1.2 or TLSv1.3"))),
    };
    let allowed =
        minor_version("ssl_min_protocol_version", 2)?..=minor_version("ssl_max_protocol_version", 3)?;
    let known = [(3, &TLS13), (2, &TLS12)];
    Ok(known.into_iter().filter(|(minor, _)| allowed.contains(minor)).map(|(_, version)| version).collect())
}

fn verifier(
    options: &Options,
    mode: Mode,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>> {
    let root_file = file(options, "sslrootcert", "root.crt").filter(|file| file != Path::new(SYSTEM));
    let roots = match root_file {
        Some(root_file) => {
            let revocations = file(options, "sslcrl", "root.crl").map(|file| read_pem(&file)).transpose()?;
            let roots = Roots::new(read_pem(&root_file)?, revocations.unwrap_or_default(), provider);
            Some(roots.map_err(|error| unusable(&root_file, error))?)
        }
        // Anyone can get a certificate from a public CA, so this checks the name under `verify-ca` too.
        None if mode >= Mode::VerifyCa => {
            let of_system = rustls_platform_verifier::Verifier::new(Arc::clone(provider));
            return Ok(Arc::new(of_system.map_err(Error::state)?));
        }
        None => None,
    };
    let algorithms = provider.signature_verification_algorithms;
    Ok(Arc::new(Verifier { roots, checks_name: mode == Mode::VerifyFull, algorithms }))
}

fn client_certificate(options: &Options, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
    let Some(certificate_file) = file(options, "sslcert", "postgresql.crt") else { return Ok(None) };
    let key_file = file(options, "sslkey", "postgresql.key")
        .ok_or_else(|| unusable(&certificate_file, "it has no key; give `sslkey`"))?;
    let key = provider.key_provider.load_private_key(read_key(&key_file)?);
    let certified =
        CertifiedKey::new(read_pem(&certificate_file)?, key.map_err(|error| unusable(&key_file, error))?);
    // Any other fault is left to the server, which accepts certificates that rustls cannot parse.
    if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(unusable(&key_file, "it is not the key of the client's certificate"));
    }
    Ok(Some(certified))
}

fn read_key(file: &Path) -> Result<PrivateKeyDer<'static>> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let metadata = fs::metadata(file).map_err(|error| unusable(file, error))?;
        // Root may share its key with a group.
        let forbidden = if metadata.uid() == 0 { 0o037 } else { 0o077 };
        if metadata.mode() & forbidden != 0 {
            return Err(unusable(file, "others have access to it; run `chmod 600` on it"));
        }
    }
    let bytes = fs::read(file).map_err(|error| unusable(file, error))?;
    let key = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| PrivateKeyDer::try_from(bytes));
    key.map_err(|_| unusable(file, "it has no key, or an encrypted one; `openssl pkey` decrypts a key"))
}

/// The file that the option names, or else the usual one if it exists.
fn file(options: &Options, option: &str, usual_name: &str) -> Option<PathBuf> {
    let named = options.get(option).map(PathBuf::from);
    named.or_else(|| options.usual_file(&format!(".postgresql/{usual_name}"), usual_name))
}

fn read_pem<T: PemObject>(file: &Path) -> Result<Vec<T>> {
    let bytes = fs::read(file).map_err(|error| unusable(file, error))?;
    match T::pem_slice_iter(&bytes).collect::<Result<Vec<T>, _>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(unusable(file, "it is not a PEM file of the right kind")),
    }
}

fn unusable(file: &Path, cause: impl Display) -> Error {
    Error::state(format!("`{}`: {cause}", file.display()))
}
