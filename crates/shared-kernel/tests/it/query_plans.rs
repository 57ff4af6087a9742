//! `EXPLAIN` of the relay's and the consumer's calls: the pages that they touch must not grow with
//! the table.

use std::collections::BTreeMap;

use serde_json::Value;
use sqlx::AssertSqlSafe;
use test_support::{TestDatabase, wait_for};
use uuid::Uuid;

use crate::fixture::{Fixture, event};

/// The pages that each function touches, by its name.
type Costs = BTreeMap<String, i64>;

/// Adds 20,000 rows, with the aggregate that an SQL expression over `n` gives.
async fn add_rows(fixture: &Fixture, status: &str, aggregate: &str) {
    let sql = format!(
        "INSERT INTO outbox_messages (
             id, event_id, event_type, payload_json, occurred_at_utc, source_service, status
         )
         SELECT gen_random_uuid(), gen_random_uuid(), 'Noted',
             jsonb_build_object('aggregateId', md5({aggregate})::uuid, 'filler', repeat('x', 500)),
             now(), 'shop', '{status}'
         FROM generate_series(1, 20000) n"
    );
    fixture.db.execute(&sql).await;
}

/// Gives each Processed row a delivery to a consumer, with this status and age.
async fn add_deliveries(fixture: &Fixture, consumer: &str, status: &str, age: &str) {
    let sql = format!(
        "INSERT INTO outbox_deliveries (event_id, consumer, status, sequence, sent_at_utc)
         SELECT event_id, '{consumer}', '{status}', sequence, now() - interval '{age}'
         FROM outbox_messages
         WHERE status = 'Processed'
         ON CONFLICT DO NOTHING"
    );
    assert!(fixture.db.execute(&sql).await >= 20_000);
}

fn explain(call: &str) -> String {
    format!("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM {call}")
}

fn pages_touched(explained: &Value) -> i64 {
    let blocks = |kind: &str| explained[0]["Plan"][kind].as_i64().unwrap();
    blocks("Shared Hit Blocks") + blocks("Shared Read Blocks")
}

/// A transaction in any database of the server keeps newer dead rows in the indexes, where each
/// costs a page.
async fn outlast_other_transactions(db: &TestDatabase) {
    let now: Vec<String> = db.column("SELECT pg_current_xact_id()::text").await;
    let all_have_ended = format!(
        "SELECT pg_snapshot_xmin(pg_current_snapshot()) > '{}'",
        now[0]
    );
    wait_for([true], async || db.column::<bool>(&all_have_ended).await).await;
}

/// Makes a call, and keeps its cost if that is the function's lowest so far.
async fn measure(db: &TestDatabase, lowest: &mut Costs, call: &str) {
    let explained: Vec<Value> = db.column(&explain(call)).await;
    let pages = pages_touched(&explained[0]);
    let (function, _) = call.split_once('(').unwrap();
    let cost = lowest.entry(function.to_owned()).or_insert(pages);
    *cost = pages.min(*cost);
}

/// The fewest pages that each call touches for one row, over rounds that give every connection time
/// to make its plans.
async fn relay_costs(fixture: &Fixture) -> Costs {
    let db = &fixture.db;
    outlast_other_transactions(db).await;

    let mut lowest = Costs::new();
    for _ in 0..12 {
        let aggregate = Uuid::now_v7().as_u128();
        fixture.stage([event("Noted", aggregate, 1)]).await;
        let claim = Uuid::now_v7();
        let claiming = format!("outbox_claim('{claim}', 1, 9999, 16, 0)");
        measure(db, &mut lowest, &claiming).await;

        let claimed = format!("SELECT ARRAY[id, event_id] FROM outbox_claimed('{claim}')");
        let [id, event_id]: [Uuid; 2] = db.column(&claimed).await[0];
        let none = "'{}'";
        let handled = "'{Handled}', '{1}', ARRAY[now()], '{NULL}'";
        for call in [
            &format!("outbox_claimed('{claim}')"),
            &format!(
                "outbox_settle('{claim}', '{{{id}}}', {})",
                [none; 6].join(", ")
            ),
            "outbox_reclaim(30)",
            "outbox_due_markers('{ledger,wide,narrow}', 3600)",
            "outbox_lease_resends(500, 9999, 30)",
            "outbox_leased_resends(now(), 500)",
            &format!("outbox_deliveries_of('{event_id}', '{{ledger}}', false)"),
            &format!("outbox_record_receipts('ledger', '{{{event_id}}}', {handled})"),
        ] {
            measure(db, &mut lowest, call).await;
        }
    }
    lowest
}

#[tokio::test]
async fn history_deliveries_a_blocked_aggregate_and_a_backlog_cost_the_relay_no_scans() {
    let fixture = Fixture::new().await;
    let db = &fixture.db;
    // With an answered marker, each lease looks for that consumer's lost deliveries.
    let answered_markers = "
        INSERT INTO outbox_markers
        SELECT unnest('{ledger,wide,narrow}'::text[]), now(), 0, now() - interval '1 hour'";
    db.execute(answered_markers).await;

    let on_an_empty_table = relay_costs(&fixture).await;
    let expect_no_scan = async |situation: &str| {
        for (function, pages) in relay_costs(&fixture).await {
            let before = on_an_empty_table[&function];
            assert!(
                pages <= 3 * before + 10,
                "{situation}: {function} touches {pages} pages, against {before}"
            );
        }
    };

    add_rows(&fixture, "Processed", "n::text").await;
    add_deliveries(&fixture, "ledger", "Handled", "1 day").await;
    expect_no_scan("history").await;

    add_deliveries(&fixture, "wide", "Awaiting", "1 second").await;
    expect_no_scan("a slow consumer").await;

    let awaited_batches = "
        INSERT INTO outbox_awaited
        SELECT 'wide', now(), int8range(n, n + 1), '{}', int8multirange(int8range(n, n + 1))
        FROM generate_series(100, 20000) n";
    db.execute(awaited_batches).await;
    expect_no_scan("one that is owed many batches").await;

    add_deliveries(&fixture, "narrow", "DeadLettered", "1 day").await;
    add_deliveries(&fixture, "retired", "Awaiting", "1 day").await;
    expect_no_scan("a failing consumer and a retired one").await;

    db.execute("ANALYZE").await;
    expect_no_scan("the same, with statistics").await;

    add_rows(&fixture, "Pending", "'blocked'").await;
    let dead_letter_the_first = "
        UPDATE outbox_messages
        SET status = 'DeadLettered'
        WHERE sequence = (
            SELECT min(sequence)
            FROM outbox_messages
            WHERE status = 'Pending'
        )";
    db.execute(dead_letter_the_first).await;
    wait_for(false, async || fixture.claim(5000).await.more).await;
    outlast_other_transactions(db).await;
    db.execute("VACUUM (INDEX_CLEANUP ON) outbox_messages")
        .await;
    expect_no_scan("a blocked aggregate").await;

    add_rows(&fixture, "Pending", "n::text").await;
    expect_no_scan("a backlog").await;
}

#[tokio::test]
async fn a_consumers_polls_do_not_read_an_inbox_that_filled_after_they_were_planned() {
    const FILL: &str = "
        INSERT INTO inbox_messages (event_id, consumer, status, event_type, source_service)
        SELECT gen_random_uuid(), 'ledger', 'Handled', 'Noted', 'shop'
        FROM generate_series(1, 20000)";
    const POLLS: [&str; 2] = [
        "inbox_due_replays('ledger', 100)",
        "inbox_due_reports('ledger', 100)",
    ];
    let fixture = Fixture::new().await;
    // Plans belong to a session, which a pooler would not keep.
    let pool = TestDatabase::pool_at(&fixture.db.direct_url);
    let mut session = pool.acquire().await.unwrap();
    let mut run = async |poll: &str| -> Value {
        let query = sqlx::query_scalar(AssertSqlSafe(explain(poll)));
        query.fetch_one(&mut *session).await.unwrap()
    };

    for poll in POLLS {
        run(poll).await;
    }
    fixture.db.execute(FILL).await;
    for poll in POLLS {
        let explained = run(poll).await;
        assert!(pages_touched(&explained) < 20, "{poll}: {explained:#}");
    }
}
