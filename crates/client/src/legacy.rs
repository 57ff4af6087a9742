//! The calls with untyped errors, until the desk uses [`Error`].

use anyhow::Result;
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::Value;

use crate::{
    error::{Error, ErrorKind},
    service::Service,
};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Unreachable(Error);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    message: String,
    pub status: StatusCode,
    pub problem: Value,
}

pub(crate) fn untyped(error: Error) -> anyhow::Error {
    match error.refusal() {
        Some(refusal) => anyhow::Error::new(Refusal {
            message: error.to_string(),
            status: refusal.status,
            problem: refusal.body.clone(),
        }),
        None if error.kind() == ErrorKind::Unreachable => Unreachable(error).into(),
        None => error.into(),
    }
}

impl Service {
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.execute(request).await.map_err(untyped)
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value> {
        self.execute_json(request).await.map_err(untyped)
    }

    pub async fn get(&self, segments: &[&str], query: &[(&str, String)]) -> Result<Value> {
        self.get_json_with(segments, query).await.map_err(untyped)
    }
}
