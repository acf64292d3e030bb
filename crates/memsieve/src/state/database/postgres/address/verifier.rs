//! Judges a server's certificate by a file of root certificates, or by none.
//!
//! rustls does the work. But it holds to the web's rules, and so refuses three kinds of certificate that
//! PostgreSQL's manual has its readers make: one that is its own CA, one of X.509 version 1, and one that has its
//! host only as its common name. libpq accepts those, and so does this.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::Certificate;

#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, any certificate will do.
    pub roots: Option<Roots>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    has_revocations: bool,
    standard: Arc<WebPkiServerVerifier>,
}

impl Roots {
    pub fn new(
        certificates: Vec<CertificateDer<'static>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, rustls::client::VerifierBuilderError> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        let has_revocations = !revocations.is_empty();
        let builder = WebPkiServerVerifier::builder_with_provider(store.into(), Arc::clone(provider));
        let standard = builder.with_crls(revocations).enforce_revocation_expiration().build()?;
        Ok(Self { certificates, has_revocations, standard })
    }

    /// Whether the certificate is in the file itself, or is of version 1 and was signed by one that is.
    fn vouch_for(&self, der: &CertificateDer, algorithms: &WebPkiSupportedAlgorithms) -> bool {
        if self.certificates.contains(der) {
            return true;
        }
        let Some(certificate) = Certificate::of_version_1(der) else { return false };
        let mut roots = self.certificates.iter().filter_map(|root| Certificate::parse(root).ok());
        roots.any(|root| !root.limits_names() && root.has_issued(&certificate, algorithms.all))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        match roots.standard.verify_server_cert(der, intermediates, host, ocsp, now) {
            Ok(verified) => return Ok(verified),
            // rustls looks at the name last, so the chain is good.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => {}
            Err(_) if !roots.has_revocations && roots.vouch_for(der, &self.algorithms) => {
                Certificate::parse(der)?.check_dates(now)?;
            }
            Err(error) => return Err(error),
        }
        if self.checks_name {
            // rustls applies a CA's limits to no common name, so that counts only if there are none.
            let mut issuers = intermediates.iter().chain(&roots.certificates);
            let is_unlimited =
                issuers.all(|issuer| Certificate::parse(issuer).is_ok_and(|issuer| !issuer.limits_names()));
            if !is_unlimited || !Certificate::parse(der)?.is_for(host) {
                return Err(CertificateError::NotValidForName.into());
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(certificate) = Certificate::of_version_1(der) else {
            return crypto::verify_tls12_signature(message, der, signed, &self.algorithms);
        };
        let mut of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        if of_scheme.any(|(_, algorithms)| certificate.has_signed(message, signed.signature(), algorithms)) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match Certificate::of_version_1(der).and_then(|certificate| certificate.public_key()) {
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms),
            None => crypto::verify_tls13_signature(message, der, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
