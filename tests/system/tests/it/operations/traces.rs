//! OTLP and W3C Trace Context, as their specifications have them.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU16, Ordering},
};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, SERVICES, System, accepted, text};
use test_support::{Received, free_port, wait_until};

use crate::support::{company::Company, system::new_system, tasks::wait_for_task};

const TRACE_ID: u128 = 0x4bf9_2f35_77b3_4da6_a3ce_929d_0e0e_4736;

#[derive(Clone, Debug)]
struct Export {
    path: String,
    kind: String,
    body: Bytes,
}

#[derive(Clone)]
struct Collector {
    url: String,
    exports: Arc<Mutex<Vec<Export>>>,
    status: Arc<AtomicU16>,
}

impl Collector {
    async fn beside(system: &mut System) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let collector = Self {
            url,
            exports: Arc::default(),
            status: Arc::new(200.into()),
        };
        let Self {
            exports, status, ..
        } = collector.clone();
        let collect = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let kind = headers["content-type"].to_str().unwrap().to_owned();
            exports.lock().unwrap().push(Export {
                path: uri.to_string(),
                kind,
                body,
            });
            StatusCode::from_u16(status.load(Ordering::SeqCst)).unwrap()
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(collect)).into_future());
        system
            .set("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
            .set("OTEL_BSP_SCHEDULE_DELAY", "100");
        system
            .set("HTTP_PROXY", &format!("http://127.0.0.1:{}", free_port()))
            .set("NO_PROXY", "");
        collector
    }

    fn exports(&self) -> Vec<Export> {
        self.exports.lock().unwrap().clone()
    }
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[tokio::test]
async fn one_hire_is_one_trace_across_all_three_services_in_protobuf_and_keeps_its_state() {
    let mut system = new_system().await;
    let collector = Collector::beside(&mut system).await;
    let company = Company::running_on(system).await;
    let tap = company.broker.tap("asset.AssetRequested").await;
    let traced = company.recruiter.with(
        "traceparent",
        &format!("00-{TRACE_ID:032x}-00f067aa0ba902b7-01"),
    );
    let application = accepted(&company.recruiter, "grace@example.org", "2030-01-01").await;
    traced
        .with("tracestate", "congo=t61rcWkgMzE, rojo=00f067aa")
        .act(&application, "hire")
        .await
        .ok();

    let Received {
        properties, body, ..
    } = tap.first_arrivals(1).await.remove(0);
    assert_eq!(body.get("tracestate"), None);
    assert_eq!(text(&body["eventType"]), "AssetRequested");

    let header = |name: &str| {
        properties.headers().as_ref().unwrap().inner()[name]
            .as_long_string()
            .unwrap()
            .to_string()
    };
    assert!(header("traceparent").contains(&format!("{TRACE_ID:032x}")));
    assert_eq!(header("tracestate"), "congo=t61rcWkgMzE,rojo=00f067aa");

    let has_reported = |service: &str| {
        let parts = [
            service.as_bytes(),
            &TRACE_ID.to_be_bytes(),
            b"congo=t61rcWkgMzE",
        ];
        collector
            .exports()
            .iter()
            .any(|export| parts.iter().all(|part| holds(&export.body, part)))
    };
    let on_the_way = [RECRUITMENT, EMPLOYEE, ASSET].map(|service| SERVICES[service].name);
    wait_until(
        "each service's span",
        async || on_the_way.map(has_reported),
        |seen| *seen == [true; 3],
    )
    .await;
    for Export { path, kind, body } in collector.exports() {
        assert_eq!(path, "/v1/traces");
        assert_eq!(kind, "application/x-protobuf");
        assert!(!holds(&body, b"grace@example.org"));
    }
}

#[tokio::test]
async fn the_specifications_settings_are_honoured_and_a_collector_that_refuses_shows() {
    let mut system = new_system().await;
    let collector = Collector::beside(&mut system).await;
    let mut disabled = system
        .spawn_with(EMPLOYEE, &[("OTEL_SDK_DISABLED", "True")])
        .ready()
        .await;
    disabled.create("employees", Person::body()).await;
    disabled.end("TERM").await;
    assert!(collector.exports().is_empty());

    system.set(
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
        &format!("{}/own?key=hunter2", collector.url),
    );
    let hr = system
        .set("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
        .set("OTEL_SERVICE_NAME", "people")
        .start(EMPLOYEE)
        .await;
    hr.create("employees", Person::body()).await;
    let export = wait_until(
        "an export",
        async || collector.exports().pop(),
        Option::is_some,
    )
    .await
    .unwrap();
    assert_eq!(export.path, "/own?key=hunter2");
    assert_eq!(export.kind, "application/json");

    let spans = serde_json::from_slice::<Value>(&export.body).unwrap()["resourceSpans"][0].take();
    let resource = &spans["resource"];
    let span = &spans["scopeSpans"][0]["spans"][0];
    for (owner, key, value) in [
        (resource, "service.name", json!({"stringValue": "people"})),
        (span, "http.request.method", json!({"stringValue": "POST"})),
        (span, "http.route", json!({"stringValue": "/api/employees"})),
        (
            span,
            "http.response.status_code",
            json!({"intValue": "201"}),
        ),
    ] {
        assert!(
            owner["attributes"]
                .as_array()
                .unwrap()
                .contains(&json!({"key": key, "value": value})),
            "{key}: {owner}"
        );
    }

    collector.status.store(415, Ordering::SeqCst);
    for failures in 1..=3 {
        hr.create("employees", Person::body()).await;
        wait_until(
            "a failure",
            async || wait_for_task(&hr, "tracer", "Failing").await,
            |task| task["failures"] == failures,
        )
        .await;
    }

    assert!(text(&wait_for_task(&hr, "tracer", "Failing").await["lastError"]).contains("415"));
    assert_eq!(
        hr.log().matches("exporting traces").count(),
        1,
        "{}",
        hr.log()
    );
    assert!(!hr.log().contains("hunter2"), "{}", hr.log());

    collector.status.store(200, Ordering::SeqCst);
    hr.create("employees", Person::body()).await;
    wait_for_task(&hr, "tracer", "Working").await;
}
