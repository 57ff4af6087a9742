//! Deliveries over TLS, to a certificate that the test makes.

use std::{path::Path, process::Command, sync::Arc};

use system_tests::Receiver;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::ring,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use super::fixtures::{IntegrationService, event, wait_for_error};
use crate::support::integration::{Endpoint, subscribe, wait_for_deliveries};

/// Makes `localhost.crt` in the folder, and gives a port at which it stands before the receiver.
async fn tls_before(receiver: &Receiver, folder: &Path) -> u16 {
    let request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost \
                   -keyout localhost.key -out localhost.crt \
                   -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    let made = Command::new("openssl")
        .args(request.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(made.status.success(), "{made:?}");

    let certificate = CertificateDer::from_pem_file(folder.join("localhost.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("localhost.key")).unwrap();
    #[allow(deprecated, reason = "the services are built with ring")]
    let versions = ServerConfig::builder_with_provider(ring::default_provider().into());
    let config = versions
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let acceptor = TlsAcceptor::from(Arc::new(
        config.with_single_cert(vec![certificate], key).unwrap(),
    ));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let plain = ("127.0.0.1", receiver.port);
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        loop {
            let handshake = acceptor.accept(listener.accept().await.unwrap().0);
            tokio::spawn(async move {
                copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(plain).await?)
                    .await
            });
        }
    });
    port
}

#[tokio::test]
async fn an_event_goes_only_to_a_trusted_certificate_for_the_urls_own_host() {
    let mut integration = IntegrationService::start(&[]).await;
    let receiver = Receiver::start().await;

    let folder = tempfile::tempdir().unwrap();
    let port = tls_before(&receiver, folder.path()).await;
    let Endpoint {
        path: named,
        secret,
    } = subscribe(&integration, &format!("https://localhost:{port}/")).await;
    let events = integration.deliver([event(1, 1)]).await;
    assert_eq!(
        wait_for_error(&integration, &named).await,
        "cannot connect: invalid peer certificate: UnknownIssuer"
    );
    assert_eq!(receiver.received().len(), 0);

    integration
        .restart_with(&[("SSL_CERT_DIR", folder.path().to_str().unwrap())])
        .await;
    assert_eq!(wait_for_deliveries(&receiver, 1).await, events);
    assert!(receiver.received()[0].is_signed_with(&secret));

    let misnamed = subscribe(&integration, &format!("https://127.0.0.1:{port}/"))
        .await
        .path;
    let error = integration.act(&misnamed, "test").await.ok()["error"].to_string();
    assert!(error.contains("not valid for name"), "{error}");
}
