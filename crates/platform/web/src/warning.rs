//! A create's warnings. The record is saved all the same, since two people can have one name.

use serde::Serialize;
use unit_of_work::{Aggregate, Tracked, id_of};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    reply::{Answer, Success},
    unit::AnsweringUnit,
};

/// A stored record that a new one looks like.
#[derive(Serialize, ToSchema)]
pub struct Warning {
    #[schema(example = "possible_duplicate")]
    code: &'static str,
    /// The stored record.
    id: Uuid,
    /// What is alike.
    #[schema(example = "serial")]
    field: &'static str,
    /// For a category: the spelling that is in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    suggestion: Option<String>,
}

impl Warning {
    pub fn possible_duplicate(id: impl Into<Uuid>, field: &'static str) -> Self {
        Self {
            code: "possible_duplicate",
            id: id.into(),
            field,
            suggestion: None,
        }
    }

    /// It is stored with the answer, where no erasure looks for it, so it must not be about a
    /// person.
    #[must_use]
    pub fn suggesting(self, suggestion: String) -> Self {
        Self {
            suggestion: Some(suggestion),
            ..self
        }
    }
}

/// The warnings that a create would get.
#[derive(Serialize, ToSchema)]
pub struct Warnings {
    pub warnings: Vec<Warning>,
}

/// A new record.
#[derive(Serialize, ToSchema)]
pub struct Created<T> {
    #[serde(flatten)]
    record: T,
    /// Absent where there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    warnings: Vec<Warning>,
}

impl AnsweringUnit {
    /// As [`created`](Self::created), with warnings in the answer.
    pub async fn created_with<A: Aggregate>(
        self,
        collection: &str,
        mut resource: Tracked<A>,
        warnings: Vec<Warning>,
    ) -> Answer {
        self.save(&mut resource).await?;
        let location = format!("{collection}/{}", id_of(&*resource));
        let created = Created {
            record: &*resource,
            warnings,
        };
        self.answer(Success::showing(&*resource, &created)?.created_at(location))
            .await
    }
}
