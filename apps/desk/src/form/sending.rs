//! Making the call that a form stands for.

use axum::http::{Method, header};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{definition::Form, reading::id_in};
use crate::{api::Api, response::EarlyResponse};

impl Form {
    /// Sends `body` with the form's idempotency key and version. The error is the form's page with
    /// the service's refusal.
    pub async fn send<T: DeserializeOwned>(
        &self,
        api: Api<'_>,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, EarlyResponse> {
        let mut request = api
            .request(method, path)?
            .header("idempotency-key", self.input.idempotency_key().to_string())
            .json(body);
        if let Some(version) = self.expected_version() {
            request = request.header(header::IF_MATCH, format!("\"{version}\""));
        }

        api.read(request)
            .await
            .map_err(|error| self.call_error(error))
    }

    /// Sends `body` as a `POST`.
    pub async fn post<T: DeserializeOwned>(
        &self,
        api: Api<'_>,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, EarlyResponse> {
        self.send(api, Method::POST, path, body).await
    }

    /// Reads the form and sends it as it is: an edit as a `PATCH`, and anything else as a `POST`.
    pub async fn submit(&self, api: Api<'_>, path: &str) -> Result<Value, EarlyResponse> {
        let body = self.read().await?;
        if !self.is_an_edit {
            return self.post(api, path, &body).await;
        }
        if body == json!({}) {
            return Ok(Value::Null);
        }
        self.send(api, Method::PATCH, path, &body).await
    }

    /// An edit has been merged with the record's present version. Any other action needs the
    /// version that the user saw.
    fn expected_version(&self) -> Option<i64> {
        let present = self.version?;
        if self.is_an_edit {
            Some(present)
        } else {
            self.seen_version()
        }
    }
}

/// The id of the record in a service's answer, for a link.
pub fn created_id(answer: &Value) -> Uuid {
    id_in(answer, "id").unwrap_or_default()
}
