//! The whole path with no servers, and with tenants: `cargo run --example in_memory`

use std::sync::Arc;

use shared_kernel::{
    BoxError, CancellationToken, Consumer, Envelope, Event, Outbox, Relay, TenantPolicy,
    memory::{MemoryBroker, MemoryStore},
};

#[derive(serde::Serialize, serde::Deserialize)]
struct OrderPlaced {
    item: String,
}

impl Event for OrderPlaced {
    const NAME: &'static str = "OrderPlaced";
}

async fn first_bill() -> Result<String, BoxError> {
    let store = Arc::new(MemoryStore::default());
    let broker = Arc::new(MemoryBroker::default());
    let outbox = Outbox::new("shop")
        .tenants(TenantPolicy::Required)
        .consumer("billing", ["shop.*"]);
    let order =
        |item: &str| Envelope::new(&OrderPlaced { item: item.into() }, uuid::Uuid::now_v7(), 1);

    let never_committed = store.transaction();
    outbox
        .stage(&never_committed, [order("coffee")?.for_tenant(7)])
        .await?;
    let transaction = store.transaction();
    outbox
        .stage(&transaction, [order("tea")?.for_tenant(7)])
        .await?;
    transaction.commit();

    let (bills, mut billed) = tokio::sync::mpsc::unbounded_channel();
    let bill = move |_transaction, order: Envelope<OrderPlaced>| {
        let sent = bills.send(format!(
            "{} for tenant {}",
            order.data.item,
            order.tenant_id.unwrap_or_default()
        ));
        async { Ok(sent?) }
    };
    let stop = CancellationToken::new();
    tokio::spawn(
        Consumer::new("billing", store.clone(), broker.clone())
            .on("shop", bill)
            .run(stop.clone()),
    );
    tokio::spawn(Relay::new(&outbox, store, broker).run(stop.clone()));
    let _stop_on_return = stop.drop_guard();
    Ok(billed.recv().await.ok_or("the consumer has stopped")?)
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
