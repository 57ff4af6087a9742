//! The OpenAPI document.
//!
//! A route describes only what is its own: its summary, its body and its answer. The rest follows
//! from its method and its path, and is added here: its tag and id, the shared headers, the
//! problems that it may answer with, and the roles that may call it.

use axum::http::StatusCode;
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;
use web::{
    Access,
    auth::{DIRECTORY, OPERATOR, PRIVACY},
};

use super::{
    components::{self, PROBLEMS},
    examples::Examples,
    info::info,
};
use crate::service::Service;

pub(super) fn document(service: &Service, described: &OpenApi) -> Value {
    let mut document = json!(described);
    document["info"] = info(service);
    components::add_shared(&mut document["components"]);

    let examples = Examples::new(document["components"]["schemas"].clone());
    for (path, item) in fields_of(&mut document["paths"]) {
        for (method, operation) in fields_of(item) {
            describe_bodies(operation, &examples);
            Route { method, path }.apply_conventions(operation, service.access);
        }
    }
    document
}

fn fields_of(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

fn describe_bodies(operation: &mut Value, examples: &Examples) {
    if let Some(body) = operation.get_mut("requestBody") {
        examples.add_to(body);
    }

    for (status, response) in fields_of(&mut operation["responses"]) {
        examples.add_to(response);

        // A problem that only this route has keeps the description that the route gave it.
        if status == "201" {
            response["description"] = json!("Created; `Location` has its URL");
        } else if status.starts_with('2') {
            response["description"] = json!("Done");
        }
    }
}

struct Route<'a> {
    /// In lower case.
    method: &'a str,

    path: &'a str,
}

impl Route<'_> {
    fn apply_conventions(&self, operation: &mut Value, access: Access) {
        operation["tags"] = json!([self.tag()]);
        operation["operationId"] = json!(self.operation_id());
        operation["parameters"] = self.parameters(operation).into();

        for problem in PROBLEMS {
            if self.may_answer(problem.status) {
                let reference = format!("#/components/responses/{}", problem.code);
                operation["responses"][problem.status.as_str()] = json!({ "$ref": reference });
            }
        }

        if self.needs_role() {
            operation["x-roles"] = json!(self.take_roles(operation, access));
            operation["security"] = json!([{ "bearer": [] }]);
        }
    }

    /// The parts of the path, without `api`.
    fn segments(&self) -> Vec<&str> {
        self.path
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "api"))
            .collect()
    }

    fn tag(&self) -> &str {
        match self.segments()[0] {
            "metrics" => "health",
            first => first,
        }
    }

    fn operation_id(&self) -> String {
        let name = self
            .segments()
            .join("_")
            .replace(['{', '}'], "")
            .replace('-', "_");
        format!("{}_{name}", self.method)
    }

    fn is_business(&self) -> bool {
        self.path.starts_with("/api/")
    }

    fn is_diagnostics(&self) -> bool {
        self.path.starts_with("/diagnostics")
    }

    fn needs_role(&self) -> bool {
        self.is_business() || self.is_diagnostics()
    }

    fn is_read(&self) -> bool {
        self.method == "get"
    }

    fn has_id(&self) -> bool {
        self.path.contains('{')
    }

    fn takes_if_match(&self) -> bool {
        self.is_business() && !self.is_read() && (self.has_id() || self.method == "put")
    }

    /// The route's own parameters, then those of its path, then the shared ones.
    fn parameters(&self, operation: &Value) -> Vec<Value> {
        let mut parameters = operation["parameters"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        parameters.retain(|parameter| parameter["in"] != "path");
        parameters.extend(self.segments().into_iter().filter_map(path_parameter));

        let is_list = operation["responses"]
            .to_string()
            .contains("/schemas/Page_");
        let shared = [
            ("limit", is_list),
            ("cursor", is_list),
            ("correlation", self.is_business()),
            ("tenant", self.is_business()),
            ("idempotency", self.method == "post"),
            ("ifMatch", self.takes_if_match()),
            ("total", is_list),
            ("sample", self.is_business()),
        ];
        for (name, applies) in shared {
            if applies {
                parameters.push(json!({ "$ref": format!("#/components/parameters/{name}") }));
            }
        }
        parameters
    }

    fn may_answer(&self, status: StatusCode) -> bool {
        let needs_token = self.needs_role() || self.path == "/whoami";
        match status {
            StatusCode::BAD_REQUEST => true,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => needs_token,
            StatusCode::NOT_FOUND => self.has_id(),
            StatusCode::REQUEST_TIMEOUT
            | StatusCode::CONFLICT
            | StatusCode::PAYLOAD_TOO_LARGE
            | StatusCode::UNSUPPORTED_MEDIA_TYPE => !self.is_read(),
            StatusCode::PRECONDITION_FAILED => self.takes_if_match(),
            StatusCode::BAD_GATEWAY => self.is_diagnostics(),
            StatusCode::SERVICE_UNAVAILABLE => needs_token || self.path == "/health/ready",
            _ => self.needs_role(),
        }
    }

    /// A route whose extractor is not the usual one says so with an extension, which this takes
    /// out.
    fn take_roles(&self, operation: &mut Value, access: Access) -> Vec<&'static str> {
        if self.is_diagnostics() {
            return vec![OPERATOR];
        }
        if take_extension(operation, "x-privacy") {
            return vec![PRIVACY];
        }

        let mut roles = vec![access.writer];
        if self.is_read() && !take_extension(operation, "x-private") {
            roles.extend(access.readers);
        }
        if take_extension(operation, "x-directory") {
            roles.push(DIRECTORY);
        }
        roles
    }
}

/// The parameter that a segment such as `{id}` stands for.
fn path_parameter(segment: &str) -> Option<Value> {
    let name = segment.strip_prefix('{')?.strip_suffix('}')?;
    let schema = match name {
        "correlationId" => json!({ "type": "string" }),
        _ => json!({ "type": "string", "format": "uuid" }),
    };
    Some(json!({ "name": name, "in": "path", "required": true, "schema": schema }))
}

/// Removes an extension, and returns whether it was there.
fn take_extension(operation: &mut Value, name: &str) -> bool {
    let removed = operation
        .as_object_mut()
        .and_then(|fields| fields.remove(name));
    removed.is_some()
}
