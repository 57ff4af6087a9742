//! What a migration waits for, and what it does not.

use std::{sync::Arc, time::Duration};

use sea_orm::{ConnectionTrait, DatabaseConnection, SqlxPostgresConnector, TransactionTrait};
use shared_kernel::{
    Error, Outbox, Relay,
    memory::MemoryBroker,
    postgres::{LockWait, Migration, PostgresStore, migrate, migrate_reporting},
};
use sqlx::PgPool;
use test_support::{TestDatabase, wait_for, wait_until};
use tokio::{sync::watch, task::JoinHandle};

use crate::{
    fixture::{Fixture, Running, notes},
    released_formats::{FIRST_FORMAT, database_in, empty_database},
};

const MAKE_FUNCTIONS_OLDER: &str = "UPDATE outbox_function_versions SET version = version - 1";

/// A callback for an upgrade to report its waits to, and where the last of them can be read.
fn wait_channel() -> (
    impl Fn(Option<&LockWait>),
    watch::Receiver<Option<LockWait>>,
) {
    let (sender, receiver) = watch::channel(None);
    let report = move |wait: Option<&LockWait>| {
        sender.send_replace(wait.cloned());
    };
    (report, receiver)
}

/// An upgrade that is under way, and what it last said that it waits for.
struct Upgrading {
    task: JoinHandle<Result<(), Error>>,
    reported: watch::Receiver<Option<LockWait>>,
}

impl Upgrading {
    fn start_kernel(connection: &DatabaseConnection) -> Self {
        let connection = connection.clone();
        let (report, reported) = wait_channel();
        let task = tokio::spawn(async move {
            PostgresStore::open_reporting(&connection, report).await?;
            Ok(())
        });
        Self { task, reported }
    }

    fn start_application(
        connection: &DatabaseConnection,
        migrations: &'static [Migration],
    ) -> Self {
        let connection = connection.clone();
        let (report, reported) = wait_channel();
        let task = tokio::spawn(async move {
            migrate_reporting(&connection, "ledger", migrations, report).await
        });
        Self { task, reported }
    }

    async fn expect_wait(&self, is_expected: impl Fn(&LockWait) -> bool) {
        let reported = async || {
            assert!(!self.task.is_finished(), "the migration did not wait");
            self.reported.borrow().clone()
        };
        wait_until("the wait to be reported", reported, |wait| {
            wait.as_ref().is_some_and(&is_expected)
        })
        .await;
    }

    async fn expect_older_replica(&self) {
        self.expect_wait(|wait| wait.is_for_older_replicas && !wait.blockers.is_empty())
            .await;
    }

    async fn finish(self) {
        wait_for(true, async || self.task.is_finished()).await;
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
    let fixture = Fixture::new().await;
    let relay = fixture.relay();
    fixture.stage(notes(1)).await;
    fixture.wait_for_processed(1).await;
    fixture.db.execute(MAKE_FUNCTIONS_OLDER).await;
    let upgrading = Upgrading::start_kernel(&fixture.connection);
    upgrading.expect_older_replica().await;
    upgrading.task.abort();

    let consumer = fixture.ledger();
    fixture.stage(notes(30)).await;
    let upgrading = Upgrading::start_kernel(&fixture.connection);
    fixture.expect_handled_once(31).await;
    upgrading.task.abort();
    relay.stop().await;

    let upgrading = Upgrading::start_kernel(&fixture.connection);
    upgrading.expect_older_replica().await;
    assert_eq!(fixture.db.count("outbox_function_versions").await, 1);
    consumer.stop().await;
    upgrading.finish().await;
    assert_eq!(fixture.db.count("outbox_function_versions").await, 2);
}

#[tokio::test]
async fn each_poll_of_the_first_format_holds_the_migration_back() {
    let (db, connection) = database_in(FIRST_FORMAT).await;
    for sql in [
        "SELECT * FROM inbox_summary()",
        "SELECT * FROM outbox_claim(gen_random_uuid(), 500, 99999, 16, 0)",
        "SELECT event_id, body, traceparent FROM inbox_messages WHERE replay_due \
         AND consumer = 'ledger'",
    ] {
        let replica = poll(&db.pool, sql);
        let upgrading = Upgrading::start_kernel(&connection);
        upgrading.expect_older_replica().await;
        upgrading.task.abort();
        replica.abort();
    }
    assert_eq!(db.count("outbox_migrations").await, 3);
}

#[tokio::test]
async fn where_statements_are_hidden_new_replicas_wait_for_an_older_one_and_not_for_each_other() {
    let fixture = Fixture::new().await;
    fixture.db.execute(MAKE_FUNCTIONS_OLDER).await;
    let hidden = pool_with(&fixture.db, "options=-ctrack_activities%3Doff");
    let older = poll(&hidden, "SELECT * FROM outbox_list_rewinds()");
    let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(hidden);
    let upgrades: Vec<_> = (0..4)
        .map(|_| Upgrading::start_kernel(&connection))
        .collect();
    upgrades[0].expect_older_replica().await;
    older.abort();
    for upgrading in upgrades {
        upgrading.finish().await;
    }
}

#[tokio::test]
async fn idle_sessions_psql_a_report_and_another_schemas_replica_hold_no_migration_back() {
    let (db, connection) = database_in(FIRST_FORMAT).await;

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
    let other_pool = pool_with(&db, "options=-csearch_path%3Dother");
    let other = SqlxPostgresConnector::from_sqlx_postgres_pool(other_pool);
    let store = Arc::new(PostgresStore::open(&other).await.unwrap());
    let broker = Arc::new(MemoryBroker::default());
    let neighbour = Running::relay(Relay::new(&Outbox::new("other"), store, broker));

    Upgrading::start_kernel(&connection).finish().await;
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
    let fixture = Fixture::new().await;
    let reader = fixture.connection.begin().await.unwrap();
    reader
        .execute_unprepared("TABLE outbox_audit")
        .await
        .unwrap();
    let upgrading = Upgrading::start_application(&fixture.connection, STEPS);
    upgrading
        .expect_wait(|wait| wait.table.as_deref() == Some("outbox_audit"))
        .await;

    fixture.stage(notes(30)).await;
    assert!(!upgrading.task.is_finished());
    reader.commit().await.unwrap();
    upgrading.finish().await;
    let migrated = "outbox_messages WHERE added_later IS NULL";
    assert_eq!(fixture.db.count(migrated).await, 30);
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
        let (db, connection) = empty_database().await;
        migrate(&connection, "ledger", first).await.unwrap();
        migrate(&connection, "ledger", second).await.unwrap();
        let insert = "INSERT INTO notes DEFAULT VALUES RETURNING text";
        assert_eq!(db.column::<String>(insert).await, ["a\nb"]);

        let refusal = migrate(&connection, "ledger", EDITED)
            .await
            .unwrap_err()
            .to_string();
        assert!(refusal.contains("has been modified"), "{refusal}");
    }
}
