//! `DATA_KEY`, and the secrets that are stored under it.

use sea_orm::SqlxPostgresConnector;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use shared_kernel::postgres::{Ledger, PostgresStore};
use system_tests::{Api, EMPLOYEE, INTEGRATION, RECRUITMENT, Receiver, System, text};
use test_support::{TestDatabase, free_port, wait_for};
use uuid::Uuid;

use crate::support::{
    integration::{Endpoint, subscribe},
    processes::staffctl,
    system::integrated_system,
    tasks::wait_for_task,
    tokens::SECRET,
};

const OLD_KEY: &str = "an old key of thirty-two bytes or more";
const NEW_KEY: &str = "a new key of thirty-two bytes or more";
const TOKEN: &str = "Zq7Token";

/// Every row of every table.
async fn dump(db: &TestDatabase) -> String {
    let mut rows = Vec::new();
    for table in db
        .column::<String>(
            "SELECT tablename::text
             FROM pg_tables
             WHERE schemaname = 'public'",
        )
        .await
    {
        rows.extend(
            db.column::<String>(&format!(
                "SELECT '{table} ' || to_jsonb(t)::text FROM {table} t"
            ))
            .await,
        );
    }
    rows.sort();
    rows.join("\n")
}

fn hex(bytes: &[u8]) -> String {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).concat()
}

#[track_caller]
fn assert_lacks(written: &str, secrets: &[&str]) {
    for secret in secrets {
        let forms = [
            secret.trim_start_matches("whsec_").to_owned(),
            hex(secret.as_bytes()),
        ];
        assert_eq!(
            written
                .lines()
                .find(|line| forms.iter().any(|form| line.contains(form))),
            None,
            "{secret}"
        );
    }
}

/// Runs a replica that must not start, and gives its error.
async fn refused_start(system: &System, service: usize, settings: &[(&str, &str)]) -> String {
    let mut replica = system.spawn_with(service, settings);
    // This signal does nothing, so the replica must end by itself.
    assert_eq!(replica.end("CONT").await.code(), Some(1));
    assert_lacks(&replica.log(), &[OLD_KEY, NEW_KEY]);
    replica.log().lines().last().unwrap().to_owned()
}

/// Whether a test event from this replica is signed with the secret.
async fn signs(integration: &Api, path: &str, receiver: &Receiver, secret: &str) -> bool {
    assert_eq!(
        integration.act(path, "test").await.ok()["error"],
        Value::Null
    );
    receiver.received().last().unwrap().is_signed_with(secret)
}

#[tokio::test]
async fn a_missing_or_wrong_key_is_refused_at_the_start_and_changes_nothing() {
    let mut system = integrated_system().await;
    system.unset("DATA_KEY");
    let jwt = [("AUTH_MODE", "jwt"), ("JWT_SECRET", SECRET)];
    system.spawn_with(RECRUITMENT, &jwt).ready().await;
    for service in [EMPLOYEE, INTEGRATION] {
        let db = &system.databases[service];
        let refusal = refused_start(&system, service, &jwt).await;
        assert!(refusal.contains("DATA_KEY is required"));

        let short = format!("{NEW_KEY},short");
        let refusal = refused_start(&system, service, &[("DATA_KEY", &short)]).await;
        assert!(refusal.contains("key 2 is shorter"));
        assert_eq!(dump(db).await, "");

        let settings = [
            ("DATA_KEY", OLD_KEY),
            ("DATABASE_URL", &db.direct_url),
            ("PGAPPNAME", "first"),
        ];
        system
            .spawn_with(service, &settings)
            .ready()
            .await
            .end("TERM")
            .await;

        // PostgreSQL still commits a statement that the replica sent just before it stopped.
        let its_backends =
            "pg_stat_activity WHERE datname = current_database() AND application_name = 'first'";
        wait_for(0, async || db.count(its_backends).await).await;
        let before = dump(db).await;
        let refusal = refused_start(&system, service, &[("DATA_KEY", NEW_KEY)]).await;
        assert!(refusal.contains("DATA_KEY is not the key"));

        let refusal = refused_start(&system, service, &[]).await;
        assert!(refusal.contains("DATA_KEY is not set"));
        assert_eq!(dump(db).await, before);
    }
}

#[tokio::test]
async fn the_key_is_first_set_and_then_rotated_while_replicas_work_side_by_side() {
    let mut system = integrated_system().await;
    let receiver = Receiver::start().await;

    let keyless = system
        .unset("DATA_KEY")
        .spawn_another(INTEGRATION)
        .ready()
        .await;
    let Endpoint {
        path,
        secret: first_secret,
    } = subscribe(&keyless, &receiver.url).await;
    let mut start_with = async |keys: &str| {
        system
            .set("DATA_KEY", keys)
            .spawn_another(INTEGRATION)
            .ready()
            .await
    };

    let old = start_with(OLD_KEY).await;
    assert!(signs(&old, &path, &receiver, &first_secret).await);
    let both = start_with(&format!("{NEW_KEY}, {OLD_KEY}")).await;
    let rotate = async |integration: &Api| {
        integration
            .with("idempotency-key", "once")
            .act(&path, "rotate-secret")
            .await
            .ok()
    };
    let rotated = rotate(&both).await;

    // A replica that restarts with the old setting in the middle of the rotation neither fails nor
    // undoes it.
    let restarted = start_with(OLD_KEY).await;
    let new = start_with(NEW_KEY).await;
    for integration in [&old, &both, &restarted, &new] {
        assert!(signs(integration, &path, &receiver, text(&rotated["secret"])).await);
        assert_eq!(rotate(integration).await, rotated);
    }

    for retired in ["", OLD_KEY] {
        let refusal = refused_start(&system, INTEGRATION, &[("DATA_KEY", retired)]).await;
        assert!(refusal.contains("DATA_KEY is not"));
    }

    assert!(
        text(&wait_for_task(&old, "data-key", "Failing").await["lastError"])
            .contains("DATA_KEY is not the key")
    );
    wait_for_task(&both, "data-key", "Working").await;
}

#[tokio::test]
async fn an_old_backup_and_its_key_open_no_secret_that_was_stored_after_the_key_was_changed() {
    let both = format!("{NEW_KEY},{OLD_KEY}");
    let receiver = Receiver::start().await;
    for settings in [&["", NEW_KEY][..], &[OLD_KEY, &both, NEW_KEY]] {
        let mut system = integrated_system().await;
        let mut integration = system.set("DATA_KEY", settings[0]).start(INTEGRATION).await;
        let Endpoint {
            path: earlier,
            secret: earlier_secret,
        } = subscribe(&integration, &receiver.url).await;
        system.databases[INTEGRATION]
            .execute("CREATE TABLE backup AS TABLE working_key_copies")
            .await;
        for keys in &settings[1..] {
            integration.end("TERM").await;
            integration = system.set("DATA_KEY", keys).start(INTEGRATION).await;
        }

        let Endpoint {
            path: later,
            secret: later_secret,
        } = subscribe(&integration, &receiver.url).await;
        assert!(signs(&integration, &earlier, &receiver, &earlier_secret).await);
        assert!(signs(&integration, &later, &receiver, &later_secret).await);
        integration.end("TERM").await;

        let old_key_only =
            "TRUNCATE working_key_copies; INSERT INTO working_key_copies TABLE backup";
        system.databases[INTEGRATION].execute(old_key_only).await;
        let integration = system.set("DATA_KEY", settings[0]).start(INTEGRATION).await;
        assert!(signs(&integration, &earlier, &receiver, &earlier_secret).await);
        assert!(
            text(&integration.act(&later, "test").await.ok()["error"])
                .contains("cannot be decrypted")
        );
    }
}

#[tokio::test]
async fn no_table_answer_or_log_shows_a_secret_or_a_urls_token_and_they_go_with_their_endpoint() {
    let mut system = integrated_system().await;
    let receiver = Receiver::start().await;
    let integration = system.set("RUST_LOG", "trace").start(INTEGRATION).await;
    let db = &system.databases[INTEGRATION];

    let closed = format!("http://127.0.0.1:{}/{TOKEN}?{TOKEN}#{TOKEN}", free_port());
    let add = async || {
        integration
            .with("idempotency-key", "add")
            .post("/api/webhooks", json!({"url": closed}))
            .await
            .ok()
    };
    let added = add().await;
    let path = format!("/api/webhooks/{}", text(&added["id"]));
    let rotate = async || {
        integration
            .with("idempotency-key", "rotate")
            .act(&path, "rotate-secret")
            .await
            .ok()
    };
    let rotated = rotate().await;
    assert_eq!(add().await, added);
    assert_eq!(rotate().await, rotated);

    let failed = integration
        .with("idempotency-key", "test")
        .act(&path, "test")
        .await
        .ok();
    assert!(text(&failed["error"]).starts_with("cannot connect"));

    let target = format!("/hook/{TOKEN}?key={TOKEN}");
    let changed = integration
        .patch(
            &path,
            json!({"url": receiver.url.replace("/hook", &target)}),
        )
        .await
        .ok();
    let shown_url = format!("{}/***?key=***", receiver.url);

    // A client may send back what it was shown, but half of a URL is of no use.
    let body = integration
        .patch(&path, json!({"url": shown_url}))
        .await
        .ok();
    assert_eq!(body, changed);

    let response = integration
        .patch(&path, json!({"url": format!("{shown_url}&more=1")}))
        .await;
    assert_eq!(response.status, 422);
    assert!(signs(&integration, &path, &receiver, text(&added["secret"])).await);
    assert_eq!(receiver.received()[0].target, target);

    let secrets = [text(&added["secret"]), text(&rotated["secret"]), TOKEN];
    let mut shown = staffctl(&system, &["webhooks"]).await.out;
    for route in [
        "/api/webhooks",
        &path,
        &format!("{path}/history"),
        &format!("{path}/attempts"),
        "/diagnostics/tasks",
    ] {
        shown += &integration.get(route).await.ok().to_string();
    }
    assert_lacks(&(shown + &integration.log()), &secrets);
    assert_lacks(&dump(db).await, &secrets);

    integration.delete(&path).await.ok();
    let repeated = [add().await, rotate().await];
    assert!(
        repeated
            .iter()
            .all(|answer| answer["id"] == added["id"] && answer.get("secret").is_none())
    );
    assert_eq!(db.count("webhooks").await, 0);

    let count = db
        .count("idempotency_keys WHERE encrypted_body IS NOT NULL")
        .await;
    assert_eq!(count, 0);
}

#[tokio::test]
async fn after_the_key_is_lost_an_endpoint_works_again_with_its_url_and_a_new_secret() {
    let mut system = integrated_system().await;
    let receiver = Receiver::start().await;
    let mut before = system.start(INTEGRATION).await;

    let path = subscribe(&before, &receiver.url).await.path;
    before.end("TERM").await;
    system.databases[INTEGRATION]
        .execute("TRUNCATE working_key_copies")
        .await;
    let integration = system.set("DATA_KEY", NEW_KEY).start(INTEGRATION).await;
    assert!(
        text(&integration.act(&path, "test").await.ok()["error"])
            .contains("its URL cannot be decrypted")
    );

    integration
        .patch(&path, json!({"url": receiver.url}))
        .await
        .ok();
    assert!(
        text(&integration.act(&path, "test").await.ok()["error"])
            .contains("its secret cannot be decrypted")
    );
    let rotated = integration.act(&path, "rotate-secret").await.ok();
    assert!(signs(&integration, &path, &receiver, text(&rotated["secret"])).await);
}

/// Gives the database the last schema in which secrets were plain text.
async fn migrate_to_plain_text(db: &TestDatabase) {
    let ledgers = [
        Ledger::new("host_migrations", &unit_of_work::MIGRATIONS[..3]),
        Ledger::new(
            "service_migrations",
            &integration_service::service().migrations()[..2],
        ),
    ];
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
    PostgresStore::open_with(&connection, &ledgers, |_| ())
        .await
        .unwrap();
}

#[tokio::test]
async fn what_was_stored_as_plain_text_is_encrypted_at_the_first_start_and_works_on() {
    let system = integrated_system().await;
    let receiver = Receiver::start().await;
    let db = &system.databases[INTEGRATION];

    migrate_to_plain_text(db).await;
    // `pg_restore --clean` of such a database leaves the later tables behind.
    db.execute("CREATE TABLE working_key_copies (); CREATE TABLE unwitnessed_changes ()")
        .await;
    let [secret, previous, orphan] =
        ["A", "B", "C"].map(|letter| format!("whsec_{}A=", letter.repeat(42)));
    let live = Uuid::now_v7();
    let deleted = Uuid::now_v7();
    let url = format!("{}?token={TOKEN}", receiver.url);
    db.execute(&format!(
        "INSERT INTO webhooks
         VALUES (
             '{live}', 1, 2, now(), now(), '{url}', '{{#}}', '{{%}}', NULL, NULL,
             '{secret}', '{previous}', now());
         INSERT INTO webhook_progress (webhook_id, position)
         VALUES ('{live}', 0)"
    ))
    .await;

    let answers = [
        (
            live,
            "rotate-secret",
            json!({"id": live, "url": url, "secret": secret}),
        ),
        (live, "resume", json!({"id": live, "url": url})),
        (
            deleted,
            "rotate-secret",
            json!({"id": deleted, "url": url, "secret": orphan}),
        ),
    ];

    for (index, (id, action, body)) in answers.iter().enumerate() {
        let fingerprint = hex(&Sha256::digest(format!(
            "/api/webhooks/{id}/{action}\0{{}}"
        )));
        let changes = json!({"url": {"from": (index > 0).then_some(&url), "to": url}});
        db.execute(&format!(
            "INSERT INTO idempotency_keys
             VALUES (1, 'anonymous', 'key-{index}', '\\x{fingerprint}', now(), NULL, 2, '{body}');
             INSERT INTO history
             VALUES ('{id}', {index} + 1, 1, 'Updated', now(), 'ada', 'c', '{changes}')"
        ))
        .await;
    }

    let (other, integration) = tokio::join!(
        system.spawn_another(INTEGRATION).ready(),
        system.start(INTEGRATION)
    );
    assert_lacks(
        &(dump(db).await + &integration.log() + &other.log()),
        &[&secret, &previous, &orphan, TOKEN],
    );

    let path = format!("/api/webhooks/{live}");
    let shown = url.replace(TOKEN, "***");
    assert!(
        signs(&integration, &path, &receiver, &secret).await
            && signs(&other, &path, &receiver, &previous).await
    );
    assert_eq!(
        receiver.received()[0].target,
        format!("/hook?token={TOKEN}")
    );

    let changes = integration
        .column(&format!("{path}/history"), "changes")
        .await;
    assert_eq!(
        changes,
        [
            json!({"url": {"from": null, "to": shown}}),
            json!({"url": {"from": shown, "to": shown}})
        ]
    );

    let mut repeated = Vec::new();
    for (index, (id, action, _)) in answers.iter().enumerate() {
        let caller = integration.with("idempotency-key", &format!("key-{index}"));
        repeated.push(
            caller
                .act(&format!("/api/webhooks/{id}"), action)
                .await
                .ok(),
        );
    }

    let expected = [
        json!({"id": live, "url": shown, "secret": secret}),
        json!({"id": live, "url": shown}),
        json!({"id": deleted, "url": shown}),
    ];
    assert_eq!(repeated, expected);
}
