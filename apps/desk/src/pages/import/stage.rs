//! How far an upload has come.

use api_types::{
    common::FieldError,
    imports::{FileOutline, ImportReport},
};
use uuid::Uuid;

use super::{choices::Choices, preset::Digest};
use crate::{api::ApiResult, error::PageError};

/// The result of checking a file with certain choices.
#[derive(Clone)]
pub struct Preview {
    /// Names this preview in its form. It is also the correlation id of the calls, and the
    /// idempotency key of the import that follows.
    pub run_id: Uuid,

    pub choices: Choices,

    /// The digest of the headers whose preset was applied to this upload.
    pub applied_preset: Option<Digest>,

    /// `None` if the file could not be opened.
    pub outline: Option<FileOutline>,

    pub report: ApiResult<ImportReport>,

    /// Why the service takes the file only with `force`. The report is then that of a forced dry
    /// run.
    pub force_reason: Option<FieldError>,

    /// Why the user's last attempt to import the file did not go through.
    pub import_error: Option<PageError>,
}

impl Preview {
    pub fn failed(run_id: Uuid, choices: Choices, error: PageError) -> Self {
        Self {
            run_id,
            choices,
            applied_preset: None,
            outline: None,
            report: Err(error),
            force_reason: None,
            import_error: None,
        }
    }

    /// The errors and then the warnings, whether the file was read or refused.
    pub fn messages(&self) -> impl Iterator<Item = &FieldError> {
        let errors: &[FieldError] = match &self.report {
            Ok(report) => &report.errors,
            Err(PageError::Refused(refusal)) => &refusal.errors,
            Err(_) => &[],
        };
        let warnings = self.report.iter().flat_map(|report| &report.warnings);
        errors.iter().chain(warnings)
    }

    /// Whether the answer to the last attempt was lost, so that the file may be in already.
    pub fn may_be_imported(&self) -> bool {
        matches!(self.import_error, Some(PageError::Unavailable(_)))
    }
}

#[derive(Clone, Copy)]
pub enum JobKind {
    Check,
    Import,
}

pub enum Stage {
    /// The file has come, and its first check has not begun.
    Received,

    Working {
        run_id: Uuid,
        job: JobKind,
    },
    Previewed(Box<Preview>),
    Imported(Box<ImportReport>),
}

impl From<Preview> for Stage {
    fn from(preview: Preview) -> Self {
        Self::Previewed(Box::new(preview))
    }
}
