//! A create's warnings. The record is saved all the same, since two people can have one name.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// A stored record that a new one looks like.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    #[schema(example = "possible_duplicate")]
    pub code: String,

    /// The stored record.
    pub id: Uuid,

    /// What is alike.
    #[schema(example = "serial")]
    pub field: String,

    /// For a category: the spelling that is in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub suggestion: Option<String>,
}

impl Warning {
    pub fn possible_duplicate(id: impl Into<Uuid>, field: &str) -> Self {
        Self {
            code: "possible_duplicate".to_owned(),
            id: id.into(),
            field: field.to_owned(),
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
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Warnings {
    pub warnings: Vec<Warning>,
}

/// A new record.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Created<T> {
    #[serde(flatten)]
    pub record: T,

    /// Absent where there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub warnings: Vec<Warning>,
}
