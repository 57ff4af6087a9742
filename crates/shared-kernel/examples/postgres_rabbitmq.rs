//! An order and its event commit together, and a handler hears of it through RabbitMQ.
//!
//! `DATABASE_URL=postgres://… AMQP_URL=amqp://… cargo run --example postgres_rabbitmq`

use std::{env, sync::Arc};

use sea_orm::{ConnectionTrait, Database, TransactionTrait};
use shared_kernel::{
    BoxError, CancellationToken, Consumer, Envelope, Event, Outbox, RabbitMq, Relay,
    postgres::PostgresStore,
};

#[derive(serde::Serialize, serde::Deserialize)]
struct OrderPlaced {
    item: String,
}

impl Event for OrderPlaced {
    const NAME: &'static str = "OrderPlaced";
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let db = Database::connect(env::var("DATABASE_URL")?).await?;
    let store = Arc::new(PostgresStore::open(&db).await?);
    let broker = Arc::new(RabbitMq::new(&env::var("AMQP_URL")?, "shop.events")?);
    let outbox = Outbox::new("shop").consumer("billing", ["shop.OrderPlaced"]);

    let order_id = uuid::Uuid::now_v7();
    let event = Envelope::new(&OrderPlaced { item: "tea".into() }, order_id, 1)?;
    let transaction = db.begin().await?;
    let own_writes = "SELECT 'your own writes go here'";
    transaction.execute_unprepared(own_writes).await?;
    outbox.stage(&transaction, [event]).await?;
    transaction.commit().await?;
    outbox.wake();

    let stop = CancellationToken::new();
    let done = stop.clone();
    let bill = move |_transaction, order: Envelope<OrderPlaced>| {
        println!("billing for {}", order.data.item);
        done.cancel();
        async { Ok(()) }
    };
    let billing = Consumer::new("billing", store.clone(), broker.clone()).on("shop", bill);
    let relay = Relay::new(&outbox, store, broker);
    tokio::join!(relay.run(stop.clone()), billing.run(stop));
    Ok(())
}
