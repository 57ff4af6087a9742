//! A service uses the hosts that work among several, and refuses a database that is not UTF-8.

use reqwest::Url;
use serde_json::json;
use system_tests::{EMPLOYEE, Person};
use test_support::{Link, Proxy, TestDatabase, free_port, wait_until};

use crate::support::{processes::run, system::new_system};

#[tokio::test]
async fn of_several_hosts_and_brokers_the_ones_that_work_are_used() {
    let mut system = new_system().await;
    let db = system.databases[EMPLOYEE].url.clone();
    let broker = system.broker.url.clone();
    let first = Proxy::to(&db).await;
    let second = Proxy::to(&db).await;
    let node = Proxy::to(&broker).await;
    let other_node = Proxy::to(&broker).await;
    let address = |proxy: &Proxy| {
        format!(
            "127.0.0.1:{}",
            Url::parse(&proxy.url).unwrap().port().unwrap()
        )
    };
    let hosts = format!(
        "127.0.0.1:{},{},{}",
        free_port(),
        address(&first),
        address(&second)
    );
    system.set("DATABASE_URL", &first.url.replace(&address(&first), &hosts));

    let unheard_of = format!("amqp://someone:hunter2@127.0.0.1:{}/%2f", free_port());
    let hr = system
        .set(
            "AMQP_URL",
            &format!("{},{unheard_of},{}", node.url, other_node.url),
        )
        .start(EMPLOYEE)
        .await;
    hr.create("employees", Person::body()).await;
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 1)
        .await;

    first.set(Link::Cut);
    node.set(Link::Cut);
    wait_until(
        "a write",
        async || hr.post("/api/employees", Person::body()).await.status,
        |status| *status == 201,
    )
    .await;
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 2)
        .await;
    other_node.set(Link::Cut);
    hr.wait_for("/diagnostics/outbox", "/relay/state", "BrokerUnavailable")
        .await;
    assert!(!(hr.log() + &hr.get("/diagnostics/tasks").await.ok().to_string()).contains("hunter2"));
}

#[tokio::test]
async fn an_empty_latin1_database_is_refused_and_one_with_data_refuses_only_what_it_cannot_store() {
    let mut system = new_system().await;
    let db = TestDatabase::create_with("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0").await;
    let mut start = system
        .set("DATABASE_URL", &db.url)
        .command("employee-service");
    start.env("HTTP_ADDR", format!("127.0.0.1:{}", free_port()));
    let refused = tokio::time::timeout(std::time::Duration::from_secs(90), run(start))
        .await
        .expect("a refusal");
    assert!(
        refused.code == 1 && refused.err.contains("LATIN1") && refused.err.contains("UTF8"),
        "{}",
        refused.err
    );

    let connection = sea_orm::SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
    shared_kernel::postgres::PostgresStore::open(&connection)
        .await
        .unwrap();
    let hr = system.start(EMPLOYEE).await;
    assert!(hr.log().contains("LATIN1"));

    hr.create(
        "employees",
        json!({"firstName": "Jürgen", "email": Person::new_email()}),
    )
    .await;

    for answer in [
        hr.post(
            "/api/employees",
            json!({"firstName": "Łucja", "email": Person::new_email()}),
        )
        .await,
        hr.upload(
            "/api/employees/import",
            "firstName,email\nŁucja,l@example.com",
        )
        .await,
        hr.get("/diagnostics/outbox/messages?eventType=Łucja").await,
    ] {
        assert_eq!(answer.refusal(), (422, "unstorable_text"));
    }
}
