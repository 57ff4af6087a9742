//! Checks a host against `sslrootcert` alone. The driver would also trust the system's authorities, where libpq does not.

use std::{io, sync::Arc};

use anyhow::{Context, ensure};
use rustls::{
    CertificateError, ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;

/// The protocol's SSLRequest: its length, and its code.
const ASK_FOR_TLS: [u32; 2] = [8, 80_877_103];

pub(super) struct Authority(TlsConnector);

impl Authority {
    pub fn read(file: &str) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        let certificates = CertificateDer::pem_file_iter(file).with_context(|| format!("`sslrootcert`: {file}"))?;
        let (taken, _) = roots.add_parsable_certificates(certificates.flatten());
        ensure!(taken > 0, "`sslrootcert` holds no certificate: {file}");
        #[allow(deprecated, reason = "the database driver is built with ring")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        Ok(Self(
            Arc::new(
                builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth(),
            )
            .into(),
        ))
    }

    /// The driver checks the name where it is asked to, and refuses a host that has no TLS.
    pub async fn vouch_for(&self, host: &str, address: &str, port: u16) -> io::Result<()> {
        let mut stream = TcpStream::connect((address, port)).await?;
        stream.write_all(ASK_FOR_TLS.map(u32::to_be_bytes).as_flattened()).await?;
        if stream.read_u8().await? != b'S' {
            return Ok(());
        }
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let Err(error) = self.0.connect(name, stream).await else { return Ok(()) };
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            // The name is checked after the chain. A server may also refuse this client for having no certificate.
            Some(
                rustls::Error::InvalidCertificate(
                    CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                )
                | rustls::Error::AlertReceived(_),
            ) => Ok(()),
            _ => Err(error),
        }
    }
}
