//! What a migration waits for, and what it does not.

use std::{sync::Arc, time::Duration};

use sea_orm::{ConnectionTrait, DatabaseConnection, SqlxPostgresConnector, TransactionTrait};
use shared_kernel::{
    Error, Outbox, Relay,
    memory::MemoryBroker,
    postgres::{LockWait, Migration, PostgresStore, migrate, migrate_reporting},
};
use sqlx::PgPool;
use test_support::{TestDatabase, wait_until};
use tokio::{sync::watch, task::JoinHandle};

use crate::{
    rig::{Rig, Running, notes},
    upgrades::{empty, store_format},
};

/// An upgrade that is under way, and what it last said that it waits for.
struct Upgrading {
    task: JoinHandle<Result<(), Error>>,
    reported: watch::Receiver<Option<LockWait>>,
}

impl Upgrading {
    /// With no migrations of its own, it upgrades the kernel.
    fn start(connection: &DatabaseConnection, own: &'static [Migration]) -> Self {
        let connection = connection.clone();
        let (sender, reported) = watch::channel(None);
        let report = move |wait: Option<&LockWait>| drop(sender.send_replace(wait.cloned()));
        let task = tokio::spawn(async move {
            if own.is_empty() {
                PostgresStore::open_reporting(&connection, report)
                    .await
                    .map(drop)
            } else {
                migrate_reporting(&connection, "ledger", own, report).await
            }
        });
        Self { task, reported }
    }

    async fn expect_wait(&self, is_expected: impl Fn(&LockWait) -> bool) {
        let look = async || {
            assert!(!self.task.is_finished(), "the migration did not wait");
            self.reported.borrow().clone()
        };
        wait_until("the wait to be reported", look, |wait| {
            wait.as_ref().is_some_and(&is_expected)
        })
        .await;
    }

    async fn expect_older_replica(&self) {
        self.expect_wait(|wait| wait.is_for_older_replicas && !wait.blockers.is_empty())
            .await;
    }

    async fn finish(self) {
        wait_until(
            "the migration",
            async || self.task.is_finished(),
            |is_finished| *is_finished,
        )
        .await;
        self.task.await.unwrap().unwrap();
    }
}

/// Repeats a statement until it is aborted. Its errors are of no interest, since the schema changes
/// under it.
fn poll(pool: &PgPool, sql: &'static str) -> JoinHandle<()> {
    let pool = pool.clone();
    tokio::spawn(async move {
        let mut ticks = tokio::time::interval(Duration::from_millis(200));
        loop {
            ticks.tick().await;
            let _ = sqlx::raw_sql(sql).execute(&pool).await;
        }
    })
}

fn pool_with(db: &TestDatabase, parameter: &str) -> PgPool {
    let separator = if db.direct_url.contains('?') {
        '&'
    } else {
        '?'
    };
    TestDatabase::pool_at(&format!("{}{separator}{parameter}", db.direct_url))
}

#[tokio::test]
async fn new_functions_wait_for_a_relay_or_a_consumer_which_works_on_meanwhile() {
    let rig = Rig::new().await;
    let relay = rig.relay();
    rig.stage(notes(1)).await;
    rig.wait_for_count(1, "outbox_messages WHERE status = 'Processed'")
        .await;
    rig.db
        .execute("UPDATE outbox_function_versions SET version = version - 1")
        .await;
    let upgrading = Upgrading::start(&rig.connection, &[]);
    upgrading.expect_older_replica().await;
    upgrading.task.abort();

    let consumer = rig.ledger();
    rig.stage(notes(30)).await;
    let upgrading = Upgrading::start(&rig.connection, &[]);
    rig.expect_handled_once(31).await;
    upgrading.task.abort();
    relay.stop().await;

    let upgrading = Upgrading::start(&rig.connection, &[]);
    upgrading.expect_older_replica().await;
    assert_eq!(rig.db.count("outbox_function_versions").await, 1);
    consumer.stop().await;
    upgrading.finish().await;
    assert_eq!(rig.db.count("outbox_function_versions").await, 2);
}

#[tokio::test]
async fn each_poll_of_the_first_format_holds_the_migration_back() {
    let (db, connection) = empty().await;
    store_format(&connection, 1).await;
    for sql in [
        "SELECT * FROM inbox_summary()",
        "SELECT * FROM outbox_claim(gen_random_uuid(), 500, 99999, 16, 0)",
        "SELECT event_id, body, traceparent FROM inbox_messages WHERE replay_due AND consumer = 'ledger'",
    ] {
        let replica = poll(&db.pool, sql);
        let upgrading = Upgrading::start(&connection, &[]);
        upgrading.expect_older_replica().await;
        upgrading.task.abort();
        replica.abort();
    }
    assert_eq!(db.count("outbox_migrations").await, 3);
}

#[tokio::test]
async fn where_statements_are_hidden_new_replicas_wait_for_an_older_one_and_not_for_each_other() {
    let rig = Rig::new().await;
    rig.db
        .execute("UPDATE outbox_function_versions SET version = version - 1")
        .await;
    let hidden = pool_with(&rig.db, "options=-ctrack_activities%3Doff");
    let older = poll(&hidden, "SELECT * FROM outbox_list_rewinds()");
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(hidden);
    let upgrades: Vec<_> = (0..4).map(|_| Upgrading::start(&connection, &[])).collect();
    upgrades[0].expect_older_replica().await;
    older.abort();
    for upgrading in upgrades {
        upgrading.finish().await;
    }
}

#[tokio::test]
async fn idle_sessions_psql_a_report_and_another_schemas_replica_hold_no_migration_back() {
    let (db, connection) = empty().await;
    store_format(&connection, 1).await;

    // A pooler keeps such a session after the replica that used it has stopped.
    let mut idle = db.pool.acquire().await.unwrap();
    sqlx::raw_sql("SELECT * FROM inbox_summary()")
        .execute(&mut *idle)
        .await
        .unwrap();
    let psql = poll(
        &pool_with(&db, "application_name=psql"),
        "SELECT * FROM inbox_summary()",
    );
    let report = poll(&db.pool, "SELECT count(*) FROM inbox_messages");

    db.execute("CREATE SCHEMA other").await;
    let other = SqlxPostgresConnector::from_sqlx_postgres_pool(pool_with(
        &db,
        "options=-csearch_path%3Dother",
    ));
    let store = Arc::new(PostgresStore::open(&other).await.unwrap());
    let broker = Arc::new(MemoryBroker::default());
    let neighbour = Running::relay(Relay::new(&Outbox::new("other"), store, broker));

    Upgrading::start(&connection, &[]).finish().await;
    assert_eq!(db.count("outbox_function_versions").await, 1);
    psql.abort();
    report.abort();
    neighbour.stop().await;
}

#[tokio::test]
async fn a_migration_gives_up_the_locks_it_has_when_it_cannot_get_the_next() {
    const STEPS: &[Migration] = &[
        (
            "free",
            "ALTER TABLE outbox_messages ADD COLUMN added_later text",
        ),
        (
            "held",
            "ALTER TABLE outbox_audit ADD COLUMN added_later text",
        ),
    ];
    let rig = Rig::new().await;
    let reader = rig.connection.begin().await.unwrap();
    reader
        .execute_unprepared("TABLE outbox_audit")
        .await
        .unwrap();
    let upgrading = Upgrading::start(&rig.connection, STEPS);
    upgrading
        .expect_wait(|wait| wait.table.as_deref() == Some("outbox_audit"))
        .await;

    rig.stage(notes(30)).await;
    assert!(!upgrading.task.is_finished());
    reader.commit().await.unwrap();
    upgrading.finish().await;
    assert_eq!(
        rig.db
            .count("outbox_messages WHERE added_later IS NULL")
            .await,
        30
    );
}

#[tokio::test]
async fn checkouts_with_lf_and_with_crlf_open_each_others_databases() {
    const LF: &[Migration] = &[(
        "notes",
        "CREATE TABLE notes (\n    text text DEFAULT 'a\nb'\n);\n",
    )];
    const CRLF: &[Migration] = &[(
        "notes",
        "CREATE TABLE notes (\r\n    text text DEFAULT 'a\r\nb'\r\n);\r\n",
    )];
    const EDITED: &[Migration] = &[(
        "notes",
        "CREATE TABLE notes (\r\n    text text DEFAULT 'a\r\nc'\r\n);\r\n",
    )];
    for (first, second) in [(LF, CRLF), (CRLF, LF)] {
        let (db, connection) = empty().await;
        migrate(&connection, "ledger", first).await.unwrap();
        migrate(&connection, "ledger", second).await.unwrap();
        assert_eq!(
            db.column::<String>("INSERT INTO notes DEFAULT VALUES RETURNING text")
                .await,
            ["a\nb"]
        );
        let refusal = migrate(&connection, "ledger", EDITED)
            .await
            .unwrap_err()
            .to_string();
        assert!(refusal.contains("has been modified"), "{refusal}");
    }
}
