//! A shop and a ledger, each with a database of its own, that are each other's witnesses.

use std::{sync::Arc, time::Duration};

use sea_orm::{DatabaseConnection, TransactionTrait};
use shared_kernel::{
    BoxError, CancellationToken, Outbox, async_trait,
    postgres::{Healer, LostAggregate, PostgresStore, Restater, RewindStatus},
    recovery::OutboxRecovery,
};
use test_support::{Link, Proxy, wait_for, wait_until};
use tokio_util::sync::DropGuard;
use uuid::Uuid;

use crate::rig::{Rig, Running, event, notes, record_effect};

/// The shop has aggregates 1 to 10, and no others.
struct Shop(Outbox, DatabaseConnection, Arc<PostgresStore>);

#[async_trait]
impl Restater for Shop {
    async fn restate(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        let (known, absent): (Vec<LostAggregate>, _) = lost
            .iter()
            .partition(|lost| lost.aggregate_id.as_u128() <= 10);
        let floor = self.2.version_floor().await?;
        let transaction = self.1.begin().await?;
        self.0
            .stage(
                &transaction,
                known
                    .iter()
                    .map(|lost| event("Noted", lost.aggregate_id.as_u128(), floor)),
            )
            .await?;
        transaction.commit().await?;
        Ok(absent)
    }
}

struct Pair {
    shop: Rig,
    ledger: Rig,
    /// Between the ledger and the broker.
    proxy: Proxy,
    _healers: DropGuard,
}

impl Pair {
    async fn start() -> Self {
        let mut shop = Rig::new().await;
        let ledger = Rig::new().await;
        let stop = CancellationToken::new();
        shop.outbox = shop.outbox.witnesses(["ledger"]);
        let restater = Shop(
            shop.outbox.clone(),
            shop.connection.clone(),
            shop.store.clone(),
        );
        tokio::spawn(
            Healer::new(&shop.outbox, shop.store.clone())
                .restater(restater)
                .run(stop.clone()),
        );
        tokio::spawn(
            Healer::new(&Outbox::new("ledger"), ledger.store.clone())
                .witnesses(["shop"])
                .run(stop.clone()),
        );
        shop.relay();
        let proxy = Proxy::to(&shop.broker.url).await;
        Running::consumer(
            ledger
                .consumer(shop.rabbit_at(&proxy.url))
                .witnesses(["shop"])
                .on("shop", record_effect),
        );
        let pair = Self {
            shop,
            ledger,
            proxy,
            _healers: stop.drop_guard(),
        };
        pair.note(notes(20), 20).await;
        pair
    }

    async fn note(&self, events: Vec<shared_kernel::Envelope>, total: i64) -> Vec<Uuid> {
        let ids = self.shop.stage(events).await;
        self.shop
            .wait_for_count(total, "outbox_deliveries WHERE status = 'Handled'")
            .await;
        ids
    }
}

async fn healed(rig: &Rig) -> Uuid {
    let look = async || rig.store.rewinds().await.unwrap_or_default();
    let rewinds = wait_until("a healed rewind", look, |all| {
        all.iter().any(|one| one.status == RewindStatus::Healed)
    })
    .await;
    assert_eq!(rewinds.len(), 1);
    rewinds[0].id
}

#[tokio::test]
async fn a_consumer_that_went_back_has_each_effect_once() {
    let pair = Pair::start().await;
    let backup = pair.ledger.db.back_up().await;
    pair.note(notes(1100), 1120).await;
    pair.ledger.db.restore(&backup).await;
    healed(&pair.ledger).await;
    assert_eq!(pair.ledger.db.count("effects").await, 1120);
    assert_eq!(
        pair.ledger
            .db
            .count("(SELECT DISTINCT event_id FROM effects) e")
            .await,
        1120
    );
    assert!(pair.shop.store.rewinds().await.unwrap().is_empty());
}

#[tokio::test]
async fn healing_ends_though_each_answer_comes_after_the_next_check_has_gone() {
    let pair = Pair::start().await;
    let backup = pair.ledger.db.back_up().await;
    pair.note(notes(10), 30).await;
    pair.proxy.set(Link::Slow(Duration::from_millis(600)));
    let repeated =
        "outbox_links WHERE NOT is_answered AND asked_at > token + interval '500 milliseconds'";
    pair.shop.wait_for_count(1, repeated).await;
    pair.ledger.db.restore(&backup).await;
    healed(&pair.ledger).await;
    assert_eq!(pair.ledger.db.count("effects").await, 30);
}

#[tokio::test]
async fn a_producer_that_went_back_learns_what_it_lost_and_restates_only_that() {
    let pair = Pair::start().await;
    let backup = pair.shop.db.back_up().await;
    let lost = pair
        .note(
            vec![
                event("Noted", 3, 3),
                event("Noted", 3, 4),
                event("Noted", 11, 1),
            ],
            23,
        )
        .await;
    pair.shop.db.restore(&backup).await;
    let rewind = healed(&pair.shop).await;
    let listed = pair
        .shop
        .store
        .lost_events(rewind, &[], None, 10)
        .await
        .unwrap();
    assert_eq!(
        listed
            .iter()
            .map(|event| event.event_id)
            .collect::<Vec<_>>(),
        lost
    );
    let restated: Vec<Uuid> = pair
        .ledger
        .db
        .column("SELECT aggregate_id FROM effects WHERE version > 4")
        .await;
    assert_eq!(restated, [Uuid::from_u128(3)]);
}

#[tokio::test]
async fn nothing_is_written_to_a_database_whose_restore_has_yet_to_make_its_keys() {
    let rig = Rig::new().await;
    rig.db
        .execute("ALTER TABLE outbox_links DROP CONSTRAINT outbox_links_pkey")
        .await;
    assert!(
        rig.store
            .due_checks("shop", &["ledger".into()], Duration::ZERO)
            .await
            .is_err()
    );
    assert_eq!(rig.db.count("outbox_links").await, 0);
}

#[tokio::test]
async fn a_dead_letter_is_replayed_once_its_type_has_a_handler() {
    let rig = Rig::new().await;
    let _relay = rig.relay();
    let older = Running::consumer(rig.consumer(rig.rabbit()));
    rig.stage(notes(1)).await;
    wait_for(1, async || {
        rig.db
            .count("outbox_deliveries WHERE status = 'DeadLettered'")
            .await
    })
    .await;
    older.stop().await;
    let _newer = rig.ledger();
    rig.expect_handled_once(1).await;
}
