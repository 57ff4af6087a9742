//! Builds an import's report while the import runs.

use std::collections::{BTreeMap, BTreeSet};

use api_types::{
    common::FieldError,
    imports::{FieldChange, ImportOptions, ImportReport, MissingEmployee},
};
use chrono::NaiveDate;
use sheet::{Header, Table};
use uuid::Uuid;

use super::{errors::Errors, messages::Messages};
use crate::problem::Problem;

const MAX_WARNINGS: usize = 1000;
const MAX_CHANGES: usize = 1000;
const MAX_MISSING: usize = 10_000;

/// A sync's changes of employment are listed beyond the others, since its dry run is how they are
/// checked.
const MAX_CHANGES_OF_EMPLOYMENT: usize = 10_000;
const EMPLOYMENT_FIELDS: [&str; 2] = ["status", "lastDay"];

/// The codes that show that good rows may be read wrongly too, or lose something, if the bad ones
/// are skipped.
const SIGNS_OF_MISREADING: [&str; 6] = [
    "date_order",
    "swapped_dates",
    "cut_short",
    "uncalculated",
    "unmatched_column",
    "refused_manager",
];

/// The record that a dry run shows changes of.
pub struct ChangedRecord<'a> {
    pub row: Option<usize>,
    pub id: Uuid,

    /// It tells people which record it is.
    pub name: &'a str,

    /// The day of the plan that makes the changes, if one does.
    pub effective_on: Option<NaiveDate>,
}

/// A record's values by field, without the blank ones.
pub type Values = BTreeMap<String, String>;

/// What a good row did.
#[derive(Clone, Copy)]
pub enum RowOutcome {
    Created,
    Updated,
    Unchanged,
}

impl RowOutcome {
    pub fn of(is_new: bool, is_changed: bool) -> Self {
        match (is_new, is_changed) {
            (true, _) => Self::Created,
            (_, true) => Self::Updated,
            _ => Self::Unchanged,
        }
    }
}

/// A report while its import runs.
pub(super) struct ReportBuilder {
    options: ImportOptions,
    report: ImportReport,
    errors: Errors,
    warnings: Messages,
    may_be_misread: bool,
}

impl ReportBuilder {
    pub fn new(options: ImportOptions) -> Self {
        let report = ImportReport {
            changes: options.dry_run.then(Vec::new),
            change_count: options.dry_run.then_some(0),
            missing: options.sync.then(Vec::new),
            missing_count: options.sync.then_some(0),
            ..ImportReport::default()
        };
        Self {
            options,
            report,
            errors: Errors::default(),
            warnings: Messages::with_limit(MAX_WARNINGS),
            may_be_misread: false,
        }
    }

    pub fn describe(&mut self, table: &Table) {
        self.report.header_row = table.header_row();
        self.report.ignored_sheets = table.other_sheets();
    }

    pub fn add_error(&mut self, error: FieldError, header: Option<&Header>) {
        self.may_be_misread |= is_a_sign_of_misreading(&error);
        self.errors.add(error, header);
    }

    pub fn refused_rows(&self) -> usize {
        self.errors.rows()
    }

    pub fn add_warning(&mut self, warning: FieldError) {
        self.may_be_misread |= is_a_sign_of_misreading(&warning);
        self.warnings.add(warning);
    }

    pub fn withdraw_warnings(&mut self, code: &str) {
        self.warnings.withdraw(code);
    }

    pub fn has_errors(&self) -> bool {
        self.errors.rows() > 0
    }

    pub fn add_missing(&mut self, employee: MissingEmployee) {
        if let Some(missing) = &mut self.report.missing
            && let Some(count) = &mut self.report.missing_count
        {
            *count += 1;
            if missing.len() < MAX_MISSING {
                missing.push(employee);
            }
        }
    }

    pub fn count_plan(&mut self) {
        self.report.planned += 1;
    }

    pub fn count(&mut self, outcome: RowOutcome) {
        match outcome {
            RowOutcome::Created => self.report.created += 1,
            RowOutcome::Updated => self.report.updated += 1,
            RowOutcome::Unchanged => self.report.unchanged += 1,
        }
    }

    pub fn count_erased(&mut self) {
        self.report.skipped_as_erased += 1;
    }

    /// Only a dry run lists changes.
    pub fn compare(&mut self, subject: ChangedRecord<'_>, before: &Values, after: &Values) {
        let report = &mut self.report;
        let Some(changes) = &mut report.changes else {
            return;
        };
        let count = report.change_count.get_or_insert(0);

        let fields: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for field in fields {
            if before.get(field) == after.get(field) {
                continue;
            }
            *count += 1;

            let is_employment = self.options.sync && EMPLOYMENT_FIELDS.contains(&field.as_str());
            let limit = if is_employment {
                MAX_CHANGES_OF_EMPLOYMENT
            } else {
                MAX_CHANGES
            };
            if changes.len() >= limit {
                continue;
            }

            changes.push(FieldChange {
                row: subject.row,
                id: subject.id,
                field: field.clone(),
                before: before.get(field).cloned(),
                after: after.get(field).cloned(),
                effective_on: subject.effective_on,
            });
            report
                .records
                .entry(subject.id)
                .or_insert_with(|| subject.name.to_owned());
        }
    }

    /// Gives the finished report, or the problem that refuses the whole file.
    pub fn complete(self, header: Option<&Header>) -> Result<ImportReport, Problem> {
        let mut report = self.report;
        let Some(header) = header else {
            return Ok(report);
        };

        let good_rows = report.created + report.updated + report.unchanged;
        let bad_rows = self.errors.rows();
        report.skip_is_safe = bad_rows > 0 && bad_rows < good_rows && !self.may_be_misread;
        report.skipped = bad_rows + report.skipped_as_erased;

        report.error_count = self.errors.total();
        report.errors = self.errors.into_list(header);
        report.warning_count = self.warnings.total();
        report.warnings = self.warnings.into_list();
        for message in report.errors.iter_mut().chain(&mut report.warnings) {
            message.column = header.name_of(&message.field);
        }

        if report.error_count > 0 && !self.options.skip_invalid {
            return Err(Problem::invalid_rows(report));
        }
        report.columns = header.sources();
        report.ignored_columns = header.ignored();
        Ok(report)
    }
}

fn is_a_sign_of_misreading(message: &FieldError) -> bool {
    SIGNS_OF_MISREADING
        .iter()
        .any(|code| message.has_code(code))
}
