//! The parts of the OpenAPI document that all routes share: problems, headers and paging.

use axum::http::StatusCode;
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};
use web::Problem;

/// An error answer that many routes have. Its code is also its name in the document.
pub(super) struct SharedProblem {
    pub status: StatusCode,
    pub code: &'static str,
    description: &'static str,
}

pub(super) const PROBLEMS: &[SharedProblem] = &[
    SharedProblem {
        status: StatusCode::BAD_REQUEST,
        code: "malformed",
        description: "The request cannot be read",
    },
    SharedProblem {
        status: StatusCode::UNAUTHORIZED,
        code: "unauthorized",
        description: "There is no valid token",
    },
    SharedProblem {
        status: StatusCode::FORBIDDEN,
        code: "forbidden",
        description: "The caller lacks the role or the tenant",
    },
    SharedProblem {
        status: StatusCode::NOT_FOUND,
        code: "not_found",
        description: "There is no such resource in this tenant",
    },
    SharedProblem {
        status: StatusCode::REQUEST_TIMEOUT,
        code: "request_timeout",
        description: "The body came too slowly",
    },
    SharedProblem {
        status: StatusCode::CONFLICT,
        code: "illegal_transition",
        description: "The current state does not allow it, or a unique value is taken",
    },
    SharedProblem {
        status: StatusCode::PRECONDITION_FAILED,
        code: "stale_version",
        description: "`If-Match` is not the current version",
    },
    SharedProblem {
        status: StatusCode::PAYLOAD_TOO_LARGE,
        code: "too_large",
        description: "The body is over its limit",
    },
    SharedProblem {
        status: StatusCode::UNSUPPORTED_MEDIA_TYPE,
        code: "unsupported_media_type",
        description: "The body has the wrong content type",
    },
    SharedProblem {
        status: StatusCode::UNPROCESSABLE_ENTITY,
        code: "invalid_value",
        description: "A value is invalid, or a field is unknown",
    },
    SharedProblem {
        status: StatusCode::BAD_GATEWAY,
        code: "peer_unreachable",
        description: "The peer named in `X-Peer` does not answer",
    },
    SharedProblem {
        status: StatusCode::SERVICE_UNAVAILABLE,
        code: "database_unavailable",
        description: "The database cannot be written; or, as `busy`, a lock or an import slot \
                      was not free in time; or, as `stopping`, the replica is shutting down. \
                      Try again after `Retry-After`",
    },
];

impl SharedProblem {
    fn response(&self) -> Value {
        json!({
            "description": self.description,
            "content": {
                "application/problem+json": {
                    "schema": { "$ref": "#/components/schemas/Problem" },
                    "example": {
                        "type": "about:blank",
                        "title": self.status.canonical_reason(),
                        "status": self.status.as_u16(),
                        "code": self.code,
                        "detail": self.description,
                    },
                },
            },
        })
    }
}

pub(super) fn add_shared(components: &mut Value) {
    let mut schemas = vec![("Problem".to_owned(), Problem::schema())];
    Problem::schemas(&mut schemas);
    for (name, schema) in schemas {
        components["schemas"][name] = json!(schema);
    }

    components["securitySchemes"] = json!({
        "bearer": { "type": "http", "scheme": "bearer", "bearerFormat": "JWT" },
    });
    components["parameters"] = parameters();

    for problem in PROBLEMS {
        components["responses"][problem.code] = problem.response();
    }
}

fn parameters() -> Value {
    json!({
        "correlation": {
            "name": "X-Correlation-Id",
            "in": "header",
            "description": "Echoed, and carried by every event that follows; generated if absent",
            "schema": { "type": "string", "pattern": "^[!-~]{1,120}$" },
        },
        "idempotency": {
            "name": "Idempotency-Key",
            "in": "header",
            "description":
                "For 24 hours, a repeat of the request gets the first answer and changes nothing",
            "schema": { "type": "string", "pattern": "^[!-~]{1,255}$" },
        },
        "ifMatch": {
            "name": "If-Match",
            "in": "header",
            "description": "The `ETag` that the resource must still have",
            "schema": { "type": "string" },
        },
        "tenant": {
            "name": "X-Tenant-Id",
            "in": "header",
            "description": "The tenant in `open` mode (default 1); ignored in `jwt` mode",
            "schema": { "type": "integer", "format": "int64", "minimum": 1 },
        },
        "sample": {
            "name": "X-Sample-Data",
            "in": "header",
            "description": "Whether the call is about the tenant's sample data, \
                            which is kept apart from its own records",
            "schema": { "type": "boolean", "default": false },
        },
        "limit": {
            "name": "limit",
            "in": "query",
            "schema": { "type": "integer", "minimum": 1, "maximum": 500, "default": 50 },
        },
        "total": {
            "name": "total",
            "in": "query",
            "description": "Also count the items of all pages",
            "schema": { "type": "boolean" },
        },
        "cursor": {
            "name": "cursor",
            "in": "query",
            "description": "The last page's `nextCursor`",
            "schema": { "type": "string" },
        },
    })
}
