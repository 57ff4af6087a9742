//! `EXPLAIN` of the relay's calls: the pages that they touch must not grow with the table.

use serde_json::Value;
use shared_kernel::adapter::OutboxStore;
use sqlx::AssertSqlSafe;
use test_support::wait_for;
use uuid::Uuid;

use crate::rig::{Rig, event};

/// Adds 20,000 rows, with the aggregate that an SQL expression over `n` gives.
async fn add_rows(rig: &Rig, status: &str, aggregate: &str) {
    rig.db
        .execute(&format!(
            "INSERT INTO outbox_messages (id, event_id, event_type, payload_json, occurred_at_utc, source_service, status)
             SELECT gen_random_uuid(), gen_random_uuid(), 'Noted', jsonb_build_object('aggregateId', md5({aggregate})::uuid,
                    'filler', repeat('x', 500)), now(), 'shop', '{status}' FROM generate_series(1, 20000) n"
        ))
        .await;
}

/// Gives each Processed row a delivery to a consumer, with this status and age.
async fn add_deliveries(rig: &Rig, consumer: &str, status: &str, age: &str) {
    let sql = format!(
        "INSERT INTO outbox_deliveries (event_id, consumer, status, sequence, sent_at_utc)
         SELECT event_id, '{consumer}', '{status}', sequence, now() - interval '{age}' FROM outbox_messages
         WHERE status = 'Processed' ON CONFLICT DO NOTHING"
    );
    assert!(rig.db.execute(&sql).await >= 20_000);
}

async fn pages(rig: &Rig, call: &str) -> i64 {
    pages_of(
        &rig.db
            .column(&format!(
                "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM {call}"
            ))
            .await[0],
    )
}

fn pages_of(plan: &Value) -> i64 {
    ["Shared Hit Blocks", "Shared Read Blocks"]
        .iter()
        .map(|kind| plan[0]["Plan"][kind].as_i64().unwrap())
        .sum()
}

/// A transaction in any database of the server keeps newer dead rows in the indexes, where each
/// costs a page.
async fn outlast_other_transactions(rig: &Rig) {
    let now: String = rig
        .db
        .column("SELECT pg_current_xact_id()::text")
        .await
        .remove(0);
    let all_have_ended = format!("SELECT pg_snapshot_xmin(pg_current_snapshot()) > '{now}'");
    wait_for(vec![true], async || {
        rig.db.column::<bool>(&all_have_ended).await
    })
    .await;
}

/// The fewest pages that each call touches for one row, over rounds that give every connection time
/// to make its plans.
async fn costs(rig: &Rig) -> [i64; 9] {
    outlast_other_transactions(rig).await;
    let mut fewest = [i64::MAX; 9];
    for _ in 0..12 {
        rig.stage([event("Noted", Uuid::now_v7().as_u128(), 1)])
            .await;
        let claim = Uuid::now_v7();
        let claiming = pages(rig, &format!("outbox_claim('{claim}', 1, 9999, 16, 0)")).await;
        let [id, event_id]: [Uuid; 2] = rig
            .db
            .column(&format!(
                "SELECT ARRAY[id, event_id] FROM outbox_claimed('{claim}')"
            ))
            .await[0];
        let costs = [
            claiming,
            pages(rig, &format!("outbox_claimed('{claim}')")).await,
            pages(rig, &format!("outbox_settle('{claim}', '{{{id}}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{}}')")).await,
            pages(rig, "outbox_reclaim(30)").await,
            pages(rig, "outbox_due_markers('{ledger,wide,narrow}', 3600)").await,
            pages(rig, "outbox_lease_resends(500, 9999, 30)").await,
            pages(rig, "outbox_leased_resends(now(), 500)").await,
            pages(rig, &format!("outbox_deliveries_of('{event_id}', '{{ledger}}', false)")).await,
            pages(rig, &format!("outbox_record_receipts('ledger', '{{{event_id}}}', '{{Handled}}', '{{1}}', ARRAY[now()], '{{NULL}}')")).await,
        ];
        fewest
            .iter_mut()
            .zip(costs)
            .for_each(|(fewest, cost)| *fewest = cost.min(*fewest));
    }
    fewest
}

#[tokio::test]
async fn history_deliveries_a_blocked_aggregate_and_a_backlog_cost_the_relay_no_scans() {
    let rig = Rig::new().await;
    // With an answered marker, each lease looks for that consumer's lost deliveries.
    rig.db.execute("INSERT INTO outbox_markers SELECT unnest('{ledger,wide,narrow}'::text[]), now(), 0, now() - interval '1 hour'").await;
    let on_an_empty_table = costs(&rig).await;
    let expect_no_scan = async |table: &str| {
        let now = costs(&rig).await;
        assert!(
            now.iter()
                .zip(on_an_empty_table)
                .all(|(now, before)| *now <= 3 * before + 10),
            "{table}: {now:?} against {on_an_empty_table:?}"
        );
    };

    add_rows(&rig, "Processed", "n::text").await;
    add_deliveries(&rig, "ledger", "Handled", "1 day").await;
    expect_no_scan("history").await;

    add_deliveries(&rig, "wide", "Awaiting", "1 second").await;
    expect_no_scan("a slow consumer").await;

    let batches = "INSERT INTO outbox_awaited SELECT 'wide', now(), int8range(n, n + 1), '{}', int8multirange(int8range(n, n + 1))
                   FROM generate_series(100, 20000) n";
    rig.db.execute(batches).await;
    expect_no_scan("one that is owed many batches").await;

    add_deliveries(&rig, "narrow", "DeadLettered", "1 day").await;
    add_deliveries(&rig, "retired", "Awaiting", "1 day").await;
    expect_no_scan("a failing consumer and a retired one").await;

    rig.db.execute("ANALYZE").await;
    expect_no_scan("the same, with statistics").await;

    add_rows(&rig, "Pending", "'blocked'").await;
    rig.db.execute("UPDATE outbox_messages SET status = 'DeadLettered' WHERE sequence = (SELECT min(sequence) FROM outbox_messages WHERE status = 'Pending')").await;
    wait_for(false, async || rig.store.claim(5000).await.unwrap().more).await;
    outlast_other_transactions(&rig).await;
    rig.db
        .execute("VACUUM (INDEX_CLEANUP ON) outbox_messages")
        .await;
    expect_no_scan("a blocked aggregate").await;

    add_rows(&rig, "Pending", "n::text").await;
    expect_no_scan("a backlog").await;
}

#[tokio::test]
async fn a_consumers_polls_do_not_read_an_inbox_that_filled_after_they_were_planned() {
    let rig = Rig::new().await;
    // Plans belong to a session, which a pooler would not keep.
    let mut connection = test_support::TestDatabase::pool_at(&rig.db.direct_url)
        .acquire()
        .await
        .unwrap();
    let fill = "INSERT INTO inbox_messages (event_id, consumer, status, event_type, source_service)
                SELECT gen_random_uuid(), 'ledger', 'Handled', 'Noted', 'shop' FROM generate_series(1, 20000)";
    for _ in 0..2 {
        for poll in ["inbox_due_replays", "inbox_due_reports"] {
            let explain = AssertSqlSafe(format!(
                "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM {poll}('ledger', 100)"
            ));
            let plan: Value = sqlx::query_scalar(explain)
                .fetch_one(&mut *connection)
                .await
                .unwrap();
            assert!(
                rig.db.count("inbox_messages").await == 0 || pages_of(&plan) < 20,
                "{poll}: {plan:#}"
            );
        }
        rig.db.execute(fill).await;
    }
}
