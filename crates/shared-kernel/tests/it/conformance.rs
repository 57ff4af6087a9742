use shared_kernel::{
    conformance::{check_broker, check_inbox, check_outbox},
    memory::{MemoryBroker, MemoryStore},
    postgres::{PostgresStore, migrate},
};

use crate::rig::Rig;

#[tokio::test]
async fn memory_keeps_the_rules() {
    check_broker(&MemoryBroker::default()).await;
    check_outbox(&MemoryStore::default()).await;
    check_inbox(&MemoryStore::default()).await;
}

#[tokio::test]
async fn postgres_keeps_the_rules() {
    let rig = Rig::new().await;
    check_outbox(&*rig.store).await;
    check_inbox(&*rig.store).await;
}

#[tokio::test]
async fn rabbitmq_keeps_the_rules() {
    let rig = Rig::new().await;
    check_broker(&*rig.rabbit()).await;
}

#[tokio::test]
async fn replicas_migrate_at_once_and_an_older_one_still_starts() {
    let db = test_support::TestDatabase::create().await;
    let connection = sea_orm::SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
    futures_util::future::try_join_all((0..4).map(|_| PostgresStore::open(&connection))).await.unwrap();

    let steps = [("one", "CREATE TABLE one ()"), ("two", "CREATE TABLE two ()")];
    migrate(&connection, "ledger", &steps).await.unwrap();
    migrate(&connection, "ledger", &steps[..1]).await.unwrap();
    assert_eq!(db.count("ledger").await, 2);
    assert!(migrate(&connection, "ledger", &[("one", "CREATE TABLE edited ()")]).await.is_err());
}
