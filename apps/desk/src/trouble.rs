//! Why something that a page asked for is not there.

use std::fmt;

use axum::http::StatusCode;
use client::records::FieldError;

use crate::rights::Right;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Employee,
    Recruitment,
    Asset,
    Integration,
}

impl Source {
    pub const ALL: [Self; 4] = [
        Self::Employee,
        Self::Recruitment,
        Self::Asset,
        Self::Integration,
    ];

    pub fn keeps(self) -> &'static str {
        match self {
            Self::Employee => "people’s names and jobs",
            Self::Recruitment => "openings, candidates and interviews",
            Self::Asset => "equipment and requests",
            Self::Integration => "webhooks",
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["employee", "recruitment", "asset", "integration"][*self as usize])
    }
}

/// A service's problem document.
#[derive(Clone)]
pub struct Refusal {
    pub status: StatusCode,
    pub code: String,
    pub detail: String,
    pub errors: Vec<FieldError>,
}

#[derive(Clone)]
pub enum Trouble {
    /// No answer, or none that can be read. A change may have been made all the same.
    Down(Source),
    Refused(Box<Refusal>),
    Lacks(Right),
}

impl Trouble {
    /// One of the desk's own.
    pub fn refusal(status: StatusCode, detail: impl Into<String>) -> Self {
        Self::Refused(Box::new(Refusal {
            status,
            code: String::new(),
            detail: detail.into(),
            errors: Vec::new(),
        }))
    }

    pub fn not_found() -> Self {
        Self::refusal(StatusCode::NOT_FOUND, "there is no such page")
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Down(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Refused(refusal) => refusal.status,
            Self::Lacks(_) => StatusCode::FORBIDDEN,
        }
    }

    pub fn is(&self, code: &str) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.code == code)
    }
}
