//! Connections to the database and the broker accept only the certificates that they should.

use std::{fs, process::Command};

use system_tests::{EMPLOYEE, Person, Replica};
use tempfile::TempDir;
use test_support::{PrivateServers, TestDatabase, free_port, wait_for, wait_until};

use crate::support::{imports::staff_file, processes::run, system::new_system};

/// The company's authority, and one that stands for the system's. Each certificate has a folder of
/// its name.
struct Certificates {
    folder: TempDir,
}

impl Certificates {
    fn new() -> Self {
        let certificates = Self {
            folder: TempDir::new().unwrap(),
        };
        certificates.make("company", "");
        certificates.make("public", "");
        for (name, authority, host) in [
            ("right", "company", "IP:127.0.0.1"),
            ("misnamed", "company", "DNS:other.example"),
            ("foreign", "public", "IP:127.0.0.1"),
        ] {
            let signer = format!("-CA {authority}/server.crt -CAkey {authority}/server.key");
            certificates.make(
                name,
                &format!(
                    "{signer} -addext basicConstraints=CA:FALSE -addext subjectAltName={host}"
                ),
            );
        }
        certificates
    }

    fn make(&self, name: &str, options: &str) {
        fs::create_dir(self.folder.path().join(name)).unwrap();
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
             -keyout {name}/server.key -out {name}/server.crt {options}"
        );
        let made = Command::new("openssl")
            .args(request.split_whitespace())
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(made.status.success(), "{made:?}");
    }

    fn file(&self, name: &str, extension: &str) -> String {
        format!("{}/{name}/server.{extension}", self.folder.path().display())
    }

    fn servers(&self, step: &str) -> PrivateServers {
        let mut servers = PrivateServers::default();
        servers.set("SERVERS_TLS", self.folder.path().join("right"));
        servers.run(step, &[]);
        servers
    }

    /// Restarts PostgreSQL with another certificate. A reload would spare a connection that is in
    /// its handshake.
    fn show(&self, name: &str, servers: &PrivateServers) {
        servers.run("stop", &[]);
        for extension in ["crt", "key"] {
            let content = fs::read(self.file(name, extension)).unwrap();
            fs::write(
                servers.folder().join(format!("server.{extension}")),
                content,
            )
            .unwrap();
        }
        servers.run("start-postgres", &[]);
    }
}

async fn expect_refusal(replica: &mut Replica, cause: &str) {
    wait_until(
        cause,
        async || replica.get("/diagnostics/tasks").await.ok().to_string(),
        |tasks| tasks.contains(cause),
    )
    .await;
    replica.wait_for_health("ready", 503).await;
}

#[tokio::test]
async fn every_database_connection_is_checked_against_sslrootcert_alone() {
    let mut system = new_system().await;
    let certificates = Certificates::new();
    let servers = certificates.servers("start-postgres-alone");
    let db = TestDatabase::create_on(
        &servers.database_url().replace("verify-full", "disable"),
        "",
    )
    .await;
    let authority = certificates.file("company", "crt");
    let url = |mode: &str| {
        db.url
            .replace("disable", &format!("{mode}&sslrootcert={authority}"))
    };
    system.set("SSL_CERT_FILE", &certificates.file("public", "crt"));

    let mut replicas = Vec::new();
    for mode in ["require", "verify-ca", "verify-full"] {
        replicas.push(
            system
                .set("DATABASE_URL", &url(mode))
                .spawn_another(EMPLOYEE)
                .ready()
                .await,
        );
    }

    // The authority's own text may stand in for its file.
    system.set("PGSSLROOTCERT", &fs::read_to_string(&authority).unwrap());
    system.set("DATABASE_URL", &db.url.replace("disable", "require"));
    replicas.insert(0, system.spawn_another(EMPLOYEE).ready().await);

    certificates.show("foreign", &servers);
    for replica in &mut replicas {
        expect_refusal(replica, "UnknownIssuer").await;
        let answer = replica.post("/api/employees", Person::body()).await;
        assert_eq!(answer.refusal(), (503, "database_unavailable"));
    }

    assert_eq!(db.count("pg_stat_ssl WHERE ssl").await, 0);
    let mut start = system.command("employee-service");
    start.env("HTTP_ADDR", format!("127.0.0.1:{}", free_port()));
    let refused = run(start).await;
    assert!(
        refused.code == 1 && refused.err.contains("`sslrootcert`"),
        "{}",
        refused.err
    );

    certificates.show("misnamed", &servers);
    let mut checks_the_name = replicas.pop().unwrap();
    expect_refusal(&mut checks_the_name, "not valid for name").await;
    for replica in &mut replicas {
        // A pooled connection that the restart has closed may fail one request.
        wait_for(201, async || {
            replica.post("/api/employees", Person::body()).await.status
        })
        .await;
    }
}

#[tokio::test]
async fn beside_sslrootcert_a_client_certificate_is_shown_and_a_large_import_arrives_whole() {
    let mut system = new_system().await;
    let certificates = Certificates::new();
    let servers = certificates.servers("start-postgres-alone");
    let db = TestDatabase::create_on(
        &servers.database_url().replace("verify-full", "disable"),
        "",
    )
    .await;
    let authority = certificates.file("company", "crt");
    fs::copy(&authority, servers.folder().join("clients.crt")).unwrap();
    db.execute("ALTER SYSTEM SET ssl_ca_file = '../clients.crt'")
        .await;
    certificates.show("right", &servers);

    let certificate = certificates.file("misnamed", "crt");
    let key = certificates.file("misnamed", "key");
    let parameters =
        format!("verify-full&sslrootcert={authority}&sslcert={certificate}&sslkey={key}");
    let hr = system
        .set("DATABASE_URL", &db.url.replace("disable", &parameters))
        .start(EMPLOYEE)
        .await;
    assert_eq!(
        db.column::<String>("SELECT DISTINCT client_dn FROM pg_stat_ssl WHERE ssl")
            .await,
        ["/CN=misnamed"]
    );

    hr.upload("/api/employees/import", staff_file(1000, "Engineer"))
        .await
        .ok();
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 1000)
        .await;

    // A certificate that is renewed in place is shown without a restart.
    fs::copy(certificates.file("right", "crt"), &certificate).unwrap();
    fs::copy(certificates.file("right", "key"), &key).unwrap();
    db.execute(
        "SELECT pg_terminate_backend(pid)
         FROM pg_stat_ssl
         WHERE ssl",
    )
    .await;
    wait_for(true, async || {
        db.count("pg_stat_ssl WHERE client_dn = '/CN=right'").await > 0
    })
    .await;
}

#[tokio::test]
async fn the_brokers_certificate_must_be_trusted_and_for_its_name() {
    let mut system = new_system().await;
    let certificates = Certificates::new();
    let servers = certificates.servers("start-rabbitmq-alone");
    for (authority, host, cause) in [
        ("public", "127.0.0.1", "UnknownIssuer"),
        ("company", "localhost", "not valid for name"),
    ] {
        system.set("SSL_CERT_FILE", &trusting(&certificates, authority));
        let hr = system
            .set("AMQP_URL", &servers.amqp_url().replace("127.0.0.1", host))
            .start(EMPLOYEE)
            .await;
        let relay = async || hr.get("/diagnostics/outbox").await.ok()["relay"].to_string();
        wait_until(cause, relay, |relay| {
            relay.contains(cause) && relay.contains("BrokerUnavailable")
        })
        .await;
    }

    let hr = system
        .set("AMQP_URL", &servers.amqp_url())
        .start(EMPLOYEE)
        .await;
    hr.wait_for("/diagnostics/outbox", "/relay/state", "Running")
        .await;
}

/// A file of this authority, and of the one that the shared servers may need.
fn trusting(certificates: &Certificates, authority: &str) -> String {
    let shared = std::env::var("SSL_CERT_FILE").map_or(Vec::new(), |file| fs::read(file).unwrap());
    let file = certificates.file(authority, "bundle");
    fs::write(
        &file,
        [
            fs::read(certificates.file(authority, "crt")).unwrap(),
            shared,
        ]
        .concat(),
    )
    .unwrap();
    file
}
