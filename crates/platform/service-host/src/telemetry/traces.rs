//! Exports traces over OTLP/HTTP, under the environment variables of the OpenTelemetry
//! specification.
//!
//! The exporter reads those for headers, compression and sampling itself.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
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

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A failure lapses, since a quiet service has no next export that could show the collector to be
/// back.
const FAILURE_LIFETIME: Duration = Duration::from_secs(90);

pub(super) struct Traces {
    pub provider: SdkTracerProvider,
    pub task: Task,

    /// For the log, which does not exist yet.
    pub warning: Option<String>,
}

/// A setting's value, with its name for messages.
struct Named<T> {
    name: String,
    value: T,
}

/// `None` where no traces are to be exported.
pub(super) fn start(service: &'static str, settings: &Settings) -> Result<Option<Traces>> {
    if variable_is("OTEL_SDK_DISABLED", "true") || variable_is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let Some(Named { name, value }) = endpoint(settings) else {
        return Ok(None);
    };
    let endpoint = http_url(&value).map_err(|message| anyhow!("{name}: {message}"))?;

    let protocol = protocol();
    let warning = protocol.as_ref().err().cloned();
    let exporter = opentelemetry_otlp::SpanExporter::builder()
        .with_http()
        .with_http_client(client(&endpoint)?)
        .with_protocol(protocol.unwrap_or(Protocol::HttpBinary))
        .with_endpoint(endpoint.as_str())
        .build()
        .context(name)?;

    let task = Task::new("tracer");
    let resource = Resource::builder()
        .with_service_name(service_name(service))
        .build();
    let provider = SdkTracerProvider::builder()
        .with_resource(resource)
        .with_batch_exporter(ReportingExporter {
            exporter,
            task: task.clone(),
            endpoint: endpoint.into(),
        })
        .build();
    Ok(Some(Traces {
        provider,
        task,
        warning,
    }))
}

fn endpoint(settings: &Settings) -> Option<Named<String>> {
    if let Some(url) = &settings.otel_exporter_otlp_traces_endpoint {
        return Some(Named {
            name: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT".to_owned(),
            value: url.clone(),
        });
    }

    let base = settings.otel_exporter_otlp_endpoint.as_ref()?;
    Some(Named {
        name: "OTEL_EXPORTER_OTLP_ENDPOINT".to_owned(),
        value: format!("{}/v1/traces", base.trim_end_matches('/')),
    })
}

/// The error is the warning for a protocol that is not offered.
fn protocol() -> Result<Protocol, String> {
    let Some(Named { name, value }) = exporter_variable("PROTOCOL") else {
        return Ok(Protocol::HttpBinary);
    };
    match value.to_ascii_lowercase().as_str() {
        "http/json" => Ok(Protocol::HttpJson),
        "http/protobuf" => Ok(Protocol::HttpBinary),
        other => Err(format!(
            "{name}: {other} is not offered, so traces go as http/protobuf"
        )),
    }
}

/// `OTEL_SERVICE_NAME`, or else the name in `OTEL_RESOURCE_ATTRIBUTES`, or else the service's own.
fn service_name(service: &str) -> String {
    if let Some(name) = variable("OTEL_SERVICE_NAME") {
        return name;
    }

    let detected = Resource::builder()
        .build()
        .get(&Key::from_static_str("service.name"));
    match detected.map(|name| name.to_string()) {
        Some(name) if !name.is_empty() && !name.starts_with("unknown_service") => name,
        _ => service.to_owned(),
    }
}

/// The exporter's own client would ignore the variables for certificates.
fn client(endpoint: &Url) -> Result<Client> {
    let mut client = Client::builder().timeout(export_timeout());

    // A collector without TLS is a local one, which a company's proxy could not reach.
    if endpoint.scheme() == "http" {
        client = client.no_proxy();
    }

    if let Some(file) = exporter_file("CERTIFICATE")? {
        let roots = Certificate::from_pem_bundle(&file.value).unwrap_or_default();
        ensure!(
            !roots.is_empty(),
            "{}: the file has no certificate",
            file.name
        );
        client = client.tls_certs_only(roots);
    }

    if let Some(certificate) = exporter_file("CLIENT_CERTIFICATE")? {
        let key = exporter_file("CLIENT_KEY")?.map(|file| file.value);
        let pem = [certificate.value, key.unwrap_or_default()].join(&b'\n');
        client = client.identity(Identity::from_pem(&pem).context(certificate.name)?);
    }

    Ok(client.build()?)
}

fn export_timeout() -> Duration {
    match exporter_variable("TIMEOUT").map(|timeout| timeout.value.parse()) {
        Some(Ok(milliseconds @ 1..)) => Duration::from_millis(milliseconds),
        _ => DEFAULT_TIMEOUT,
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn variable_is(name: &str, value: &str) -> bool {
    variable(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
}

/// The variable for traces, or else the one for all signals.
fn exporter_variable(suffix: &str) -> Option<Named<String>> {
    for prefix in ["OTEL_EXPORTER_OTLP_TRACES_", "OTEL_EXPORTER_OTLP_"] {
        let name = format!("{prefix}{suffix}");
        if let Some(value) = variable(&name) {
            return Some(Named { name, value });
        }
    }
    None
}

/// The content of the file that such a variable names.
fn exporter_file(suffix: &str) -> Result<Option<Named<Vec<u8>>>> {
    let Some(Named { name, value: path }) = exporter_variable(suffix) else {
        return Ok(None);
    };
    let content = std::fs::read(path).context(name.clone())?;
    Ok(Some(Named {
        name,
        value: content,
    }))
}

/// Reports each export's result to a task, since the SDK drops an exporter's errors.
#[derive(Debug)]
struct ReportingExporter {
    exporter: opentelemetry_otlp::SpanExporter,
    task: Task,

    /// It may hold a secret, so it is struck out of the exporter's errors.
    endpoint: String,
}

impl SpanExporter for ReportingExporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.exporter.export(batch).await;
        let part = self.task.part("exporting traces");
        match &exported {
            Ok(()) => part.succeeded(),
            Err(error) => {
                let message = error.to_string().replace(&self.endpoint, "the collector");
                part.failed_for(FAILURE_LIFETIME, message);
            }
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
