//! What an outbox refuses to stage.

use sea_orm::TransactionTrait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shared_kernel::{Envelope, Error, Event, TenantPolicy};
use uuid::Uuid;

use crate::fixture::{Fixture, event};

#[tokio::test]
async fn an_event_that_could_never_be_sent_is_refused_with_its_batch() {
    let fixture = Fixture::new().await;
    let outbox = fixture.outbox.clone().tenants(TenantPolicy::Required);

    type Spoil = fn(&mut Envelope);
    let faults: [(&str, Spoil); 10] = [
        ("nested", |event| {
            event.data = json!(1);
            for _ in 0..101 {
                event.data = json!([event.data]);
            }
        }),
        ("eventId", |event| event.event_id = Uuid::nil()),
        ("eventType", |event| event.event_type = " ".into()),
        ("aggregateId", |event| event.aggregate_id = Uuid::nil()),
        ("tenantId", |event| event.tenant_id = None),
        ("tenantId", |event| event.tenant_id = Some(0)),
        ("NUL", |event| {
            event.data = json!({"deep": [{"name": "a\0"}]})
        }),
        ("limit", |event| event.data = json!("x".repeat(256 * 1024))),
        ("255 bytes", |event| {
            event.correlation_id = Some("田".repeat(100))
        }),
        ("160 characters", |event| event.event_type = "E".repeat(161)),
    ];

    for (cause, spoil) in faults {
        let mut events = [
            event("Noted", 1, 1).for_tenant(7),
            event("Noted", 1, 2).for_tenant(7),
        ];
        spoil(&mut events[1]);

        let transaction = fixture.connection.begin().await.unwrap();
        let refusal = outbox.stage(&transaction, events).await;
        assert!(
            matches!(&refusal, Err(Error::Incomplete(why)) if why.contains(cause)),
            "{cause}: {refusal:?}"
        );
        transaction.commit().await.unwrap();
    }
    assert_eq!(fixture.db.count("outbox_messages").await, 0);
}

#[test]
fn a_required_field_must_have_a_value() {
    #[derive(Serialize, Deserialize)]
    struct Sold {
        item: Option<String>,
    }
    impl Event for Sold {
        const NAME: &'static str = "Sold";
        const REQUIRED: &'static [&'static str] = &["item"];
    }

    let wrap = |item: Option<&str>| {
        let item = item.map(Into::into);
        Envelope::new(&Sold { item }, Uuid::max(), 1)
    };

    for missing in [None, Some(" "), Some(&Uuid::nil().to_string())] {
        assert!(wrap(missing).unwrap_err().to_string().contains("data.item"));
    }
    assert!(wrap(Some("tea")).is_ok());
}

#[tokio::test]
async fn the_tenant_column_follows_the_policy() {
    let mut fixture = Fixture::new().await;
    for policy in [TenantPolicy::Required, TenantPolicy::PayloadOnly] {
        fixture.outbox = fixture.outbox.clone().tenants(policy);
        let id = fixture.stage([event("Noted", 1, 1).for_tenant(42)]).await[0];
        assert_eq!(fixture.row(id).await.tenant_id, Some(42));
    }

    let tenants = "
        SELECT tenant_id
        FROM outbox_messages
        ORDER BY sequence";
    let column: Vec<Option<Uuid>> = fixture.db.column(tenants).await;
    assert_eq!(column, [Some(Uuid::from_u128(42)), None]);
}
