//! The bundled stores and brokers under the conformance suite.

use shared_kernel::{
    conformance::{
        check_broker, check_dead_letter_retries, check_inbox, check_outbox, check_recovery,
    },
    memory::{MemoryBroker, MemoryStore},
};

use crate::fixture::Fixture;

#[tokio::test]
async fn memory_keeps_the_rules() {
    check_broker(&MemoryBroker::default()).await;
    check_outbox(&MemoryStore::default()).await;
    check_inbox(&MemoryStore::default()).await;
    check_dead_letter_retries(&MemoryStore::default()).await;
}

#[tokio::test]
async fn postgres_keeps_the_rules() {
    let fixture = Fixture::new().await;
    check_outbox(&*fixture.store).await;
    check_inbox(&*fixture.store).await;
    check_dead_letter_retries(&*fixture.store).await;
}

#[tokio::test]
async fn postgres_keeps_the_rules_of_recovery() {
    let producer = Fixture::new().await;
    let consumer = Fixture::new().await;
    check_recovery(&*producer.store, &*consumer.store).await;
}

#[tokio::test]
async fn rabbitmq_keeps_the_rules() {
    let fixture = Fixture::new().await;
    check_broker(&*fixture.rabbit()).await;
}
