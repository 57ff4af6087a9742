//! Exports traces over OTLP/HTTP, under the environment variables of the OpenTelemetry
//! specification.
//!
//! The exporter reads those for headers, compression and sampling itself.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http_server::http_url;
use opentelemetry::Key;
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use reqwest::{Certificate, Identity, Url, blocking::Client};
use shared_kernel::Task;

use crate::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(10);
/// A quiet service has no next export that could show the collector to be back.
const FAILING_FOR: Duration = Duration::from_secs(90);

pub(super) struct Traces {
    pub provider: SdkTracerProvider,
    pub task: Task,
    /// For the log, which does not exist yet.
    pub warning: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// The variable for traces, or else the one for all signals, with its name.
fn exporter_variable(suffix: &str) -> Option<(String, String)> {
    let names = ["OTEL_EXPORTER_OTLP_TRACES_", "OTEL_EXPORTER_OTLP_"]
        .map(|prefix| format!("{prefix}{suffix}"));
    names
        .into_iter()
        .find_map(|name| Some((variable(&name)?, name)))
}

pub(super) fn start(service: &'static str, settings: &Settings) -> Result<Option<Traces>> {
    let is = |name: &str, value: &str| {
        variable(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
    };
    let (name, endpoint) = match (
        &settings.otel_exporter_otlp_traces_endpoint,
        &settings.otel_exporter_otlp_endpoint,
    ) {
        _ if is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") => {
            return Ok(None);
        }
        (Some(whole), _) => ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", whole.clone()),
        (None, Some(base)) => (
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            format!("{}/v1/traces", base.trim_end_matches('/')),
        ),
        (None, None) => return Ok(None),
    };
    let endpoint = http_url(&endpoint).map_err(|message| anyhow!("{name}: {message}"))?;
    let (protocol, warning) = match exporter_variable("PROTOCOL")
        .map(|(value, name)| (value.to_ascii_lowercase(), name))
    {
        Some((value, _)) if value == "http/json" => (Protocol::HttpJson, None),
        Some((value, name)) if value != "http/protobuf" => (
            Protocol::HttpBinary,
            Some(format!(
                "{name}: {value} is not offered, so traces go as http/protobuf"
            )),
        ),
        _ => (Protocol::HttpBinary, None),
    };
    let exporter = opentelemetry_otlp::SpanExporter::builder()
        .with_http()
        .with_http_client(client(&endpoint)?);
    let exporter = exporter
        .with_protocol(protocol)
        .with_endpoint(endpoint.as_str())
        .build()
        .context(name)?;

    let named = Resource::builder()
        .build()
        .get(&Key::from_static_str("service.name"))
        .map(|name| name.to_string());
    let named = variable("OTEL_SERVICE_NAME")
        .or(named.filter(|name| !name.is_empty() && !name.starts_with("unknown_service")));
    let resource = Resource::builder()
        .with_service_name(named.unwrap_or_else(|| service.to_owned()))
        .build();
    let task = Task::new("tracer");
    let watched = Watched {
        exporter,
        task: task.clone(),
        endpoint: endpoint.into(),
    };
    Ok(Some(Traces {
        provider: SdkTracerProvider::builder()
            .with_resource(resource)
            .with_batch_exporter(watched)
            .build(),
        task,
        warning,
    }))
}

/// The exporter's own client would pass over the certificates.
fn client(endpoint: &Url) -> Result<Client> {
    let file = |suffix: &str| {
        let read = |(path, name): (String, String)| {
            std::fs::read(path)
                .context(name.clone())
                .map(|pem| (pem, name))
        };
        exporter_variable(suffix).map(read).transpose()
    };
    let timeout = exporter_variable("TIMEOUT")
        .and_then(|(milliseconds, _)| milliseconds.parse().ok().filter(|limit| *limit > 0));
    let mut client = Client::builder().timeout(timeout.map_or(TIMEOUT, Duration::from_millis));
    // A collector without TLS is a local one, which a company's proxy could not reach.
    if endpoint.scheme() == "http" {
        client = client.no_proxy();
    }
    if let Some((pem, name)) = file("CERTIFICATE")? {
        let roots = Certificate::from_pem_bundle(&pem)
            .ok()
            .filter(|roots| !roots.is_empty());
        client = client
            .tls_certs_only(roots.with_context(|| format!("{name}: the file has no certificate"))?);
    }
    if let Some((certificate, name)) = file("CLIENT_CERTIFICATE")? {
        let key = file("CLIENT_KEY")?.map(|(pem, _)| pem).unwrap_or_default();
        client =
            client.identity(Identity::from_pem(&[certificate, key].join(&b'\n')).context(name)?);
    }
    Ok(client.build()?)
}

/// The SDK drops an exporter's errors.
#[derive(Debug)]
struct Watched {
    exporter: opentelemetry_otlp::SpanExporter,
    task: Task,
    /// It may hold a secret, and the exporter's errors quote it.
    endpoint: String,
}

impl SpanExporter for Watched {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.exporter.export(batch).await;
        let part = self.task.part("exporting traces");
        match &exported {
            Ok(()) => part.succeeded(),
            Err(error) => part.failed_for(
                FAILING_FOR,
                error.to_string().replace(&self.endpoint, "the collector"),
            ),
        }
        exported
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.exporter.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
