//! The OpenAPI document: each route's own description, and the conventions that they all share.

use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema, openapi::OpenApi};
use web::{
    Access, Problem,
    auth::{DIRECTORY, OPERATOR, PRIVACY},
};

use super::examples::Examples;
use crate::service::Service;

const PROBLEMS: [(u16, &str, &str); 12] = [
    (400, "malformed", "The request cannot be read"),
    (401, "unauthorized", "There is no valid token"),
    (403, "forbidden", "The caller lacks the role or the tenant"),
    (404, "not_found", "There is no such resource in this tenant"),
    (408, "request_timeout", "The body came too slowly"),
    (
        409,
        "illegal_transition",
        "The current state does not allow it, or a unique value is taken",
    ),
    (
        412,
        "stale_version",
        "`If-Match` is not the current version",
    ),
    (413, "too_large", "The body is over its limit"),
    (
        415,
        "unsupported_media_type",
        "The body has the wrong content type",
    ),
    (
        422,
        "invalid_value",
        "A value is invalid, or a field is unknown",
    ),
    (
        502,
        "peer_unreachable",
        "The peer named in `X-Peer` does not answer",
    ),
    (
        503,
        "database_unavailable",
        "The database cannot be written; or, as `busy`, a lock or an import slot was not free in time; or, as `stopping`, the replica is shutting down. Try again after `Retry-After`",
    ),
];

pub(super) fn document(service: &Service, described: &OpenApi) -> Value {
    let mut document = json!(described);
    document["info"] = json!({ "title": service.name, "description": service.about, "version": env!("CARGO_PKG_VERSION") });
    let components = &mut document["components"];
    let mut schemas = vec![("Problem".to_owned(), Problem::schema())];
    Problem::schemas(&mut schemas);
    for (name, schema) in schemas {
        components["schemas"][name] = json!(schema);
    }
    components["securitySchemes"] =
        json!({ "bearer": { "type": "http", "scheme": "bearer", "bearerFormat": "JWT" } });
    components["parameters"] = shared_parameters();
    for (status, code, description) in PROBLEMS {
        let title = axum::http::StatusCode::from_u16(status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let example = json!({ "type": "about:blank", "title": title, "status": status, "code": code, "detail": description });
        let content =
            json!({ "schema": { "$ref": "#/components/schemas/Problem" }, "example": example });
        components["responses"][code] = json!({ "description": description, "content": { "application/problem+json": content } });
    }

    let examples = Examples::new(components["schemas"].clone());
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            describe_success(operation, &examples);
            apply_conventions(service, path, method, operation);
        }
    }
    document
}

fn shared_parameters() -> Value {
    let header = |name: &str, description: &str, schema: Value| json!({ "name": name, "in": "header", "description": description, "schema": schema });
    let visible =
        |limit: u32| json!({ "type": "string", "pattern": format!("^[!-~]{{1,{limit}}}$") });
    json!({
        "correlation": header("X-Correlation-Id", "Echoed, and carried by every event that follows; generated if absent", visible(120)),
        "idempotency": header("Idempotency-Key", "For 24 hours, a repeat of the request gets the first answer and changes nothing", visible(255)),
        "ifMatch": header("If-Match", "The `ETag` that the resource must still have", json!({ "type": "string" })),
        "tenant": header("X-Tenant-Id", "The tenant in `open` mode (default 1); ignored in `jwt` mode", json!({ "type": "integer", "format": "int64", "minimum": 1 })),
        "sample": header("X-Sample-Data", "Whether the call is about the tenant's sample data, which is kept apart from its own records", json!({ "type": "boolean", "default": false })),
        "limit": { "name": "limit", "in": "query", "schema": { "type": "integer", "minimum": 1, "maximum": 500, "default": 50 } },
        "total": { "name": "total", "in": "query", "description": "Also count the items of all pages", "schema": { "type": "boolean" } },
        "cursor": { "name": "cursor", "in": "query", "description": "The last page's `nextCursor`", "schema": { "type": "string" } },
    })
}

fn describe_success(operation: &mut Value, examples: &Examples) {
    if let Some(body) = operation.get_mut("requestBody") {
        examples.add_to(body);
    }
    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        examples.add_to(response);
        // A problem that only this route has is described by it.
        if status.starts_with('2') {
            response["description"] = json!(if status == "201" {
                "Created; `Location` has its URL"
            } else {
                "Done"
            });
        }
    }
}

fn apply_conventions(service: &Service, path: &str, method: &str, operation: &mut Value) {
    let words: Vec<&str> = path
        .split('/')
        .filter(|word| !matches!(*word, "" | "api"))
        .collect();
    operation["tags"] = json!([if words[0] == "metrics" {
        "health"
    } else {
        words[0]
    }]);
    operation["operationId"] = json!(format!(
        "{method}_{}",
        words.join("_").replace(['{', '}'], "").replace('-', "_")
    ));

    let is_business = path.starts_with("/api/");
    let is_read = method == "get";
    let has_id = path.contains('{');
    let is_guarded = is_business || path.starts_with("/diagnostics");
    let is_list = operation["responses"]
        .to_string()
        .contains("/schemas/Page_");
    let mut parameters: Vec<Value> = operation["parameters"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    parameters.retain(|parameter| parameter["in"] != "path");
    for name in words
        .iter()
        .filter_map(|word| word.strip_prefix('{')?.strip_suffix('}'))
    {
        let is_text = name == "correlationId";
        let schema = if is_text {
            json!({ "type": "string" })
        } else {
            json!({ "type": "string", "format": "uuid" })
        };
        parameters.push(json!({ "name": name, "in": "path", "required": true, "schema": schema }));
    }
    let shared = [
        ("limit", is_list),
        ("cursor", is_list),
        ("correlation", is_business),
        ("tenant", is_business),
        ("idempotency", method == "post"),
        (
            "ifMatch",
            is_business && !is_read && (has_id || method == "put"),
        ),
        ("total", is_list),
        ("sample", is_business),
    ];
    parameters.extend(
        shared
            .iter()
            .filter(|(_, applies)| *applies)
            .map(|(name, _)| json!({ "$ref": format!("#/components/parameters/{name}") })),
    );
    operation["parameters"] = parameters.into();

    for (status, code, _) in PROBLEMS {
        let applies = match status {
            400 => true,
            401 | 403 | 503 if path == "/whoami" => true,
            404 => has_id,
            408 | 409 | 413 | 415 => !is_read,
            412 => shared[5].1,
            502 => is_guarded && !is_business,
            503 => is_guarded || path == "/health/ready",
            _ => is_guarded,
        };
        if applies {
            operation["responses"][status.to_string()] =
                json!({ "$ref": format!("#/components/responses/{code}") });
        }
    }
    if is_guarded {
        operation["x-roles"] = if is_business {
            json!(roles(service.access, is_read, operation))
        } else {
            json!([OPERATOR])
        };
        operation["security"] = json!([{ "bearer": [] }]);
    }
}

/// A route whose extractor is not the usual one says so with an extension, which this takes out.
fn roles(access: Access, is_read: bool, operation: &mut Value) -> Vec<&'static str> {
    let mut says = |extension: &str| {
        operation
            .as_object_mut()
            .and_then(|fields| fields.remove(extension))
            .is_some()
    };
    if says("x-privacy") {
        return vec![PRIVACY];
    }
    let readers = if is_read && !says("x-private") {
        access.readers
    } else {
        &[]
    };
    [access.writer]
        .iter()
        .chain(readers)
        .copied()
        .chain(says("x-directory").then_some(DIRECTORY))
        .collect()
}
