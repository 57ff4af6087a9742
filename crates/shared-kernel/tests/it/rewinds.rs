//! A shop and a ledger, each with a database of its own, that are each other's witnesses.

use std::{sync::Arc, time::Duration};

use sea_orm::{DatabaseConnection, TransactionTrait};
use serde_json::{Value, json};
use shared_kernel::{
    BoxError, CancellationToken, Envelope, Outbox, Relay, async_trait,
    memory::{MemoryBroker, MemoryStore},
    postgres::{Healer, LostAggregate, PostgresStore, Restater, Rewind, RewindStatus},
    recovery::{Answer, Check, OutboxRecovery, Reply},
};
use test_support::{Link, Proxy, wait_until};
use tokio_util::sync::DropGuard;
use uuid::Uuid;

use crate::fixture::{Fixture, Running, event, notes, record_effect};

/// The shop has aggregates 1 to 10, and no others.
struct ShopRestater {
    outbox: Outbox,
    connection: DatabaseConnection,
    store: Arc<PostgresStore>,
}

#[async_trait]
impl Restater for ShopRestater {
    async fn restate(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        let version = self.store.version_floor().await?;
        let mut events = Vec::new();
        let mut absent = Vec::new();
        for aggregate in lost {
            match aggregate.aggregate_id.as_u128() {
                number @ ..=10 => events.push(event("Noted", number, version)),
                _ => absent.push(*aggregate),
            }
        }

        let transaction = self.connection.begin().await?;
        self.outbox.stage(&transaction, events).await?;
        transaction.commit().await?;
        Ok(absent)
    }
}

struct Witnesses {
    shop: Fixture,
    ledger: Fixture,

    /// Between the ledger and the broker.
    proxy: Proxy,
    _stop_healers: DropGuard,
}

impl Witnesses {
    /// Starts both, and has 20 events handled.
    async fn start() -> Self {
        let mut shop = Fixture::new().await;
        let ledger = Fixture::new().await;
        let stop = CancellationToken::new();

        shop.outbox = shop.outbox.witnesses(["ledger"]);
        let restater = ShopRestater {
            outbox: shop.outbox.clone(),
            connection: shop.connection.clone(),
            store: shop.store.clone(),
        };
        let shop_healer = Healer::new(&shop.outbox, shop.store.clone()).restater(restater);
        tokio::spawn(shop_healer.run(stop.clone()));
        let ledger_healer = Healer::new(&Outbox::new("ledger"), ledger.store.clone());
        tokio::spawn(ledger_healer.witnesses(["shop"]).run(stop.clone()));

        shop.relay();
        let proxy = Proxy::to(&shop.broker.url).await;
        let consumer = ledger.consumer_on(shop.rabbit_at(&proxy.url));
        Running::consumer(consumer.witnesses(["shop"]).on("shop", record_effect));

        let pair = Self {
            shop,
            ledger,
            proxy,
            _stop_healers: stop.drop_guard(),
        };
        pair.send(notes(20), 20).await;
        pair
    }

    /// Stages events, and waits until the shop has `total` receipts.
    async fn send(&self, events: Vec<Envelope>, total: i64) -> Vec<Uuid> {
        let ids = self.shop.stage(events).await;
        self.shop.wait_for_receipts(total).await;
        ids
    }
}

/// Gives the id of the database's one rewind.
async fn wait_until_healed(fixture: &Fixture) -> Uuid {
    let rewinds = async || fixture.store.rewinds().await.unwrap_or_default();
    let is_healed = |rewind: &Rewind| rewind.status == RewindStatus::Healed;
    let found = wait_until("a healed rewind", rewinds, |all| all.iter().any(is_healed)).await;
    assert_eq!(found.len(), 1);
    found[0].id
}

#[tokio::test]
async fn a_consumer_that_went_back_has_each_effect_once() {
    let pair = Witnesses::start().await;
    let backup = pair.ledger.db.back_up().await;
    pair.send(notes(1100), 1120).await;

    pair.ledger.db.restore(&backup).await;
    wait_until_healed(&pair.ledger).await;
    pair.ledger.expect_distinct_effects(1120).await;
    assert!(pair.shop.store.rewinds().await.unwrap().is_empty());
}

#[tokio::test]
async fn healing_ends_though_each_answer_comes_after_the_next_check_has_gone() {
    let pair = Witnesses::start().await;
    let backup = pair.ledger.db.back_up().await;
    pair.send(notes(10), 30).await;

    pair.proxy.set(Link::Slow(Duration::from_millis(600)));
    let repeated =
        "outbox_links WHERE NOT is_answered AND asked_at > token + interval '500 milliseconds'";
    pair.shop.wait_for_count(1, repeated).await;

    pair.ledger.db.restore(&backup).await;
    wait_until_healed(&pair.ledger).await;
    assert_eq!(pair.ledger.db.count("effects").await, 30);
}

#[tokio::test]
async fn a_producer_that_went_back_learns_what_it_lost_and_restates_only_that() {
    let pair = Witnesses::start().await;
    let backup = pair.shop.db.back_up().await;
    let events = vec![
        event("Noted", 3, 3),
        event("Noted", 3, 4),
        event("Noted", 11, 1),
    ];
    let lost = pair.send(events, 23).await;

    pair.shop.db.restore(&backup).await;
    let rewind = wait_until_healed(&pair.shop).await;
    let listed = pair.shop.store.lost_events(rewind, &[], None, 10).await;
    let listed_ids: Vec<_> = listed.unwrap().iter().map(|event| event.event_id).collect();
    assert_eq!(listed_ids, lost);

    let above_the_lost = "
        SELECT aggregate_id
        FROM effects
        WHERE version > 4";
    let restated: Vec<Uuid> = pair.ledger.db.column(above_the_lost).await;
    assert_eq!(restated, [Uuid::from_u128(3)]);
}

#[tokio::test]
async fn nothing_is_written_to_a_database_whose_restore_has_yet_to_make_its_keys() {
    let fixture = Fixture::new().await;
    let drop_the_key = "ALTER TABLE outbox_links DROP CONSTRAINT outbox_links_pkey";
    fixture.db.execute(drop_the_key).await;

    let witnesses = ["ledger".into()];
    let checking = fixture.store.due_checks("shop", &witnesses, Duration::ZERO);
    assert!(checking.await.is_err());
    assert_eq!(fixture.db.count("outbox_links").await, 0);
}

#[tokio::test]
async fn the_typed_messages_carry_exactly_what_the_sql_writes() {
    let fixture = Fixture::new().await;
    let db = &fixture.db;
    let relay = fixture.relay();
    let ledger = fixture.ledger();
    fixture.stage([event("Noted", 1, 1).for_tenant(7)]).await;
    fixture.expect_handled_once(1).await;
    relay.stop().await;
    ledger.stop().await;

    // The first check has no page. The second has one, since the answer tells where to start.
    for has_page in [false, true] {
        let due = "SELECT body::jsonb FROM outbox_due_checks('shop', '{ledger}', 0, 10)";
        let check: Value = db.column(due).await.remove(0);
        let typed_check: Check = serde_json::from_value(check.clone()).unwrap();
        assert_eq!(json!(typed_check), check);
        assert_eq!(check["page"]["items"][0].is_object(), has_page);

        let answering =
            format!("SELECT inbox_answer_check('ledger', 'shop', '{check}', 10)::jsonb");
        let answer: Value = db.column(&answering).await.remove(0);
        let typed_answer: Answer = serde_json::from_value(answer.clone()).unwrap();
        assert_eq!(json!(typed_answer), answer);
        assert!(answer["page"]["items"][0].is_object());

        let reply = Reply::Answer(Box::new(typed_answer));
        let noting = fixture
            .store
            .note_reply("shop", "ledger", &reply, Duration::ZERO);
        noting.await.unwrap();
    }
}

#[test]
#[should_panic(expected = "cannot notice a restore")]
fn a_relay_refuses_witnesses_on_a_store_that_cannot_check() {
    let outbox = Outbox::new("shop")
        .consumer("ledger", ["shop.*"])
        .witnesses(["ledger"]);
    let store = Arc::new(MemoryStore::default());
    Relay::new(&outbox, store, Arc::new(MemoryBroker::default()));
}
