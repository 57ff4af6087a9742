//! The whole path with no servers, and with tenants: `cargo run --example in_memory`

use std::sync::Arc;

use shared_kernel::{
    BoxError, CancellationToken, Consumer, Envelope, Error, Event, Outbox, Relay, TenantPolicy,
    memory::{MemoryBroker, MemoryStore},
};

#[derive(serde::Serialize, serde::Deserialize)]
struct OrderPlaced {
    item: String,
}

impl Event for OrderPlaced {
    const NAME: &'static str = "OrderPlaced";
}

fn order_placed(item: &str) -> Result<Envelope, Error> {
    let event = OrderPlaced { item: item.into() };
    let order_id = uuid::Uuid::now_v7();
    Ok(Envelope::new(&event, order_id, 1)?.for_tenant(7))
}

async fn first_bill() -> Result<String, BoxError> {
    let store = Arc::new(MemoryStore::default());
    let broker = Arc::new(MemoryBroker::default());
    let outbox = Outbox::new("shop")
        .tenants(TenantPolicy::Required)
        .consumer("billing", ["shop.*"]);

    let never_committed = store.transaction();
    outbox
        .stage(&never_committed, [order_placed("coffee")?])
        .await?;
    let transaction = store.transaction();
    outbox.stage(&transaction, [order_placed("tea")?]).await?;
    transaction.commit();

    let (sender, mut bills) = tokio::sync::mpsc::unbounded_channel();
    let bill = move |_transaction, order: Envelope<OrderPlaced>| {
        let tenant = order.tenant_id.unwrap_or_default();
        let sent = sender.send(format!("{} for tenant {tenant}", order.data.item));
        async { Ok(sent?) }
    };
    let billing = Consumer::new("billing", store.clone(), broker.clone()).on("shop", bill);
    let relay = Relay::new(&outbox, store, broker);

    let stop = CancellationToken::new();
    tokio::spawn(billing.run(stop.clone()));
    tokio::spawn(relay.run(stop.clone()));
    let _stop_on_return = stop.drop_guard();
    Ok(bills.recv().await.ok_or("the consumer has stopped")?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    println!("billing {}", first_bill().await?);
    Ok(())
}

#[tokio::test]
async fn only_the_committed_order_is_billed() {
    assert_eq!(first_bill().await.unwrap(), "tea for tenant 7");
}
