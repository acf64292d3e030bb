//! What the verifier reads in a certificate that rustls will not judge.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use webpki::RawPublicKeyEntity;
use x509_cert::Version;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName};

type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self, CertificateError> {
        x509_cert::Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding)
    }

    /// Such a certificate has no extensions, so there is nothing to check but its issuer, dates and name.
    pub fn of_version_1(der: &[u8]) -> Option<Self> {
        let certificate = Self::parse(der).ok()?;
        let content = &certificate.0.tbs_certificate;
        (content.version == Version::V1 && content.extensions.is_none()).then_some(certificate)
    }

    pub fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'static>> {
        Some(self.0.tbs_certificate.subject_public_key_info.to_der().ok()?.into())
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithms: Algorithms) -> bool {
        let Some(key) = self.public_key() else { return false };
        let Ok(key) = RawPublicKeyEntity::try_from(&key) else { return false };
        algorithms.iter().any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok())
    }

    pub fn has_issued(&self, Self(other): &Self, algorithms: Algorithms) -> bool {
        let Ok(signed) = other.tbs_certificate.to_der() else { return false };
        self.0.tbs_certificate.subject == other.tbs_certificate.issuer
            && self.has_signed(&signed, other.signature.raw_bytes(), algorithms)
    }

    /// Whether it is a CA that may vouch only for certain names.
    pub fn limits_names(&self) -> bool {
        !matches!(self.0.tbs_certificate.get::<NameConstraints>(), Ok(None))
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = self.0.tbs_certificate.validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet);
        }
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired);
        }
        Ok(())
    }

    /// The common name counts only if no alternative name is of the host's kind, which is DNS or IP.
    pub fn is_for(&self, host: &ServerName) -> bool {
        let Ok(extension) = self.0.tbs_certificate.get::<SubjectAltName>() else { return false };
        let mut names = Vec::new();
        let mut ips = Vec::new();
        for alternative in extension.into_iter().flat_map(|(_, alternatives)| alternatives.0) {
            match alternative {
                GeneralName::DnsName(name) => names.push(name.to_string()),
                GeneralName::IpAddress(octets) => ips.extend(ip_of(octets.as_bytes())),
                _ => {}
            }
        }
        let host = host.to_str();
        let ip = host.parse::<IpAddr>().ok();
        let has_hosts_kind = if ip.is_some() { !ips.is_empty() } else { !names.is_empty() };
        if !has_hosts_kind {
            names.extend(self.common_name());
        }
        ip.is_some_and(|ip| ips.contains(&ip)) || names.iter().any(|name| covers(name, &host))
    }

    fn common_name(&self) -> Option<String> {
        let mut attributes = self.0.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
        let attribute = attributes.find(|attribute| attribute.oid == COMMON_NAME)?;
        String::from_utf8(attribute.value.value().to_vec()).ok()
    }
}

fn ip_of(octets: &[u8]) -> Option<IpAddr> {
    let version_4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    version_4.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
}

/// A `*` stands for the first label of the host.
fn covers(name: &str, host: &str) -> bool {
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, hosts_domain))) => domain.eq_ignore_ascii_case(hosts_domain),
        _ => name.eq_ignore_ascii_case(host),
    }
}
