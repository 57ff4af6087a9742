//! TLS that trusts the authorities in `sslrootcert`, and no others.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_rustls::TlsConnector;

use super::tls_parameters::is_pem;

/// Whom a connection trusts, and how it identifies itself. Each text is a file's name, or else PEM.
#[derive(Clone)]
pub(super) struct Authority {
    pub roots: String,

    /// True for `verify-full`.
    pub checks_name: bool,

    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
}

impl Authority {
    /// Reads the files anew at each call.
    pub fn connector(&self) -> Result<TlsConnector> {
        let mut roots = RootCertStore::empty();
        let (added, _) = roots.add_parsable_certificates(certificates("sslrootcert", &self.roots)?);
        ensure!(added > 0, "`sslrootcert` holds no certificate");

        #[allow(deprecated, reason = "the database driver is built with ring")]
        let provider = rustls::crypto::ring::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier {
            roots,
            checks_name: self.checks_name,
            algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));

        let config = match (&self.client_certificate, &self.client_key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                // The parser's error may quote the key.
                let key = PrivateKeyDer::from_pem_slice(&read("sslkey", key)?).ok();
                let key = key.context("`sslkey` holds no key, or one that is encrypted")?;
                builder
                    .with_client_auth_cert(certificates("sslcert", certificate)?, key)
                    .context("`sslcert`")?
            }
            _ => bail!("`sslcert` and `sslkey` must be given together"),
        };
        Ok(Arc::new(config).into())
    }
}

fn read(parameter: &str, source: &str) -> Result<Vec<u8>> {
    if is_pem(source) {
        return Ok(source.into());
    }
    std::fs::read(source).with_context(|| format!("`{parameter}` cannot be read"))
}

fn certificates(parameter: &str, source: &str) -> Result<Vec<CertificateDer<'static>>> {
    let pem = read(parameter, source)?;
    Ok(CertificateDer::pem_slice_iter(&pem).flatten().collect())
}

/// rustls's own verifier always checks the name, which `verify-ca` leaves out.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let certificate = ParsedCertificate::try_from(certificate)?;
        verify_server_cert_signed_by_trust_anchor(
            &certificate,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        )?;
        if self.checks_name {
            verify_server_name(&certificate, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
