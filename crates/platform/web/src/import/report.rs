//! What an import answers.

use std::collections::{BTreeMap, BTreeSet};

use api_types::imports::{FieldChange, ImportReport, MissingEmployee};
use chrono::NaiveDate;
use sheet::{Header, Table};
use unit_of_work::FieldError;
use uuid::Uuid;

use super::{errors::Errors, remarks::Remarks};
use crate::problem::Problem;

/// Of `warnings` and of `changes`.
const MOST_LISTED: usize = 1000;
/// A sync's changes of employment are listed beyond the others, since its dry run is how they are
/// checked.
const MOST_CHANGES_OF_EMPLOYMENT: usize = 10_000;
const MOST_MISSING: usize = 10_000;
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
pub struct Subject<'a> {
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
pub enum Outcome {
    Created,
    Updated,
    Unchanged,
}

impl Outcome {
    pub fn of(is_new: bool, is_changed: bool) -> Self {
        match (is_new, is_changed) {
            (true, _) => Self::Created,
            (_, true) => Self::Updated,
            _ => Self::Unchanged,
        }
    }
}

/// A report while its import runs.
pub(super) struct Draft {
    report: ImportReport,
    errors: Errors,
    warnings: Remarks,
    may_be_misread: bool,
}

impl Draft {
    pub fn new(is_dry_run: bool, is_sync: bool) -> Self {
        let report = ImportReport {
            changes: is_dry_run.then(Vec::new),
            change_count: is_dry_run.then_some(0),
            missing: is_sync.then(Vec::new),
            missing_count: is_sync.then_some(0),
            ..ImportReport::default()
        };
        Self {
            report,
            errors: Errors::default(),
            warnings: Remarks::first(MOST_LISTED),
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
        if let ImportReport {
            missing: Some(missing),
            missing_count: Some(count),
            ..
        } = &mut self.report
        {
            *count += 1;
            if missing.len() < MOST_MISSING {
                missing.push(employee);
            }
        }
    }

    pub fn count_plan(&mut self) {
        self.report.planned += 1;
    }

    pub fn count(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Created => self.report.created += 1,
            Outcome::Updated => self.report.updated += 1,
            Outcome::Unchanged => self.report.unchanged += 1,
        }
    }

    pub fn count_erased(&mut self) {
        self.report.skipped_as_erased += 1;
    }

    pub fn compare(&mut self, subject: Subject<'_>, before: &Values, after: &Values) {
        let Subject {
            row,
            id,
            name,
            effective_on,
        } = subject;
        let is_sync = self.report.missing.is_some();
        let ImportReport {
            changes: Some(changes),
            change_count: Some(count),
            records,
            ..
        } = &mut self.report
        else {
            return;
        };
        let fields: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for field in fields
            .into_iter()
            .filter(|field| before.get(*field) != after.get(*field))
        {
            *count += 1;
            let is_of_employment = is_sync && ["status", "lastDay"].contains(&field.as_str());
            if changes.len()
                < if is_of_employment {
                    MOST_CHANGES_OF_EMPLOYMENT
                } else {
                    MOST_LISTED
                }
            {
                let before = before.get(field).cloned();
                let after = after.get(field).cloned();
                changes.push(FieldChange {
                    row,
                    id,
                    field: field.clone(),
                    before,
                    after,
                    effective_on,
                });
                records.entry(id).or_insert_with(|| name.to_owned());
            }
        }
    }

    /// Names the columns, or refuses the whole file.
    pub fn complete(
        self,
        header: Option<&Header>,
        may_skip: bool,
    ) -> Result<ImportReport, Problem> {
        let Self {
            mut report,
            errors,
            warnings,
            may_be_misread,
        } = self;
        let Some(header) = header else {
            return Ok(report);
        };
        let good_rows = report.created + report.updated + report.unchanged;
        report.skip_is_safe = (1..good_rows).contains(&errors.rows()) && !may_be_misread;
        report.skipped = errors.rows() + report.skipped_as_erased;
        (report.errors, report.error_count) = errors.into_list(header);
        (report.warnings, report.warning_count) = warnings.into_list();
        for remark in report.errors.iter_mut().chain(&mut report.warnings) {
            remark.column = header.name_of(&remark.field);
        }
        if report.error_count > 0 && !may_skip {
            return Err(Problem::invalid_rows(report));
        }
        Ok(ImportReport {
            columns: header.sources(),
            ignored_columns: header.ignored(),
            ..report
        })
    }
}

fn is_a_sign_of_misreading(remark: &FieldError) -> bool {
    remark
        .code
        .as_deref()
        .is_some_and(|code| SIGNS_OF_MISREADING.contains(&code))
}
