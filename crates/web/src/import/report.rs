//! What an import answers.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use sheet::Header;
use unit_of_work::FieldError;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{input, problem::Problem};

/// Of `warnings` and of `changes`.
const MOST_LISTED: usize = 1000;

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportReport {
    created: usize,
    updated: usize,
    unchanged: usize,
    skipped: usize,
    /// The header that each field was read from.
    #[schema(example = json!({"email": "Work Email"}))]
    columns: BTreeMap<String, String>,
    #[schema(example = json!(["Shoe size"]))]
    ignored_columns: Vec<String>,
    /// Why each skipped row was skipped.
    #[schema(example = json!([]))]
    pub(super) errors: Vec<FieldError>,
    /// What deserves a look, though it kept no row out. The first 1,000.
    #[schema(example = json!([]))]
    warnings: Vec<FieldError>,
    warning_count: usize,
    /// In a dry run: what would change in stored records. The first 1,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = json!([]))]
    changes: Option<Vec<FieldChange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    change_count: Option<usize>,
    /// In a dry run: the number or tag and the present name of each record in `changes`, by its id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false, value_type = BTreeMap<String, String>, example = json!({}))]
    records: BTreeMap<Uuid, String>,
}

/// Its values are as an export writes them.
#[derive(Serialize, ToSchema)]
pub struct FieldChange {
    /// Null for someone who is not in the file, but whose manager leaves in it.
    #[schema(required)]
    row: Option<usize>,
    id: Uuid,
    field: String,
    #[schema(required)]
    before: Option<String>,
    #[schema(required)]
    after: Option<String>,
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

impl ImportReport {
    pub(super) fn new(is_dry_run: bool) -> Self {
        Self { changes: is_dry_run.then(Vec::new), change_count: is_dry_run.then_some(0), ..Self::default() }
    }

    pub(super) fn count(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Created => self.created += 1,
            Outcome::Updated => self.updated += 1,
            Outcome::Unchanged => self.unchanged += 1,
        }
    }

    /// Warnings come from several passes over the rows.
    pub(super) fn warn(&mut self, warning: FieldError) {
        self.warning_count += 1;
        let place = self.warnings.partition_point(|earlier| earlier.row <= warning.row);
        self.warnings.insert(place, warning);
        self.warnings.truncate(MOST_LISTED);
    }

    pub(super) fn compare(&mut self, row: Option<usize>, id: Uuid, name: &str, before: &Values, after: &Values) {
        let Some((changes, count)) = self.changes.as_mut().zip(self.change_count.as_mut()) else { return };
        let fields: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for field in fields.into_iter().filter(|field| before.get(*field) != after.get(*field)) {
            *count += 1;
            if changes.len() < MOST_LISTED {
                let (before, after) = (before.get(field).cloned(), after.get(field).cloned());
                changes.push(FieldChange { row, id, field: field.clone(), before, after });
                self.records.entry(id).or_insert_with(|| name.to_owned());
            }
        }
    }

    /// Names the columns, or refuses the whole file.
    pub(super) fn complete(mut self, header: &Header, may_skip: bool) -> Result<Self, Problem> {
        self.errors.sort_by_key(|error| error.row);
        for error in self.errors.iter_mut().chain(&mut self.warnings) {
            error.column = header.name_of(&error.field);
        }
        self.advise_on_missing_columns(header, may_skip);
        if !self.errors.is_empty() && !may_skip {
            return Err(Problem::invalid("invalid_rows", self.errors));
        }
        let skipped = self.errors.iter().map(|error| error.row).collect::<BTreeSet<_>>().len();
        Ok(Self { skipped, columns: header.sources(), ignored_columns: header.ignored(), ..self })
    }

    /// A column that the file lacks is one fault, however many rows need it.
    fn advise_on_missing_columns(&mut self, header: &Header, may_skip: bool) {
        let is_all_refused = !may_skip && self.created + self.updated + self.unchanged == 0;
        let mut advised = BTreeSet::new();
        self.errors.retain_mut(|error| {
            if error.column.is_some() || !error.message.starts_with("is required") {
                return true;
            }
            let is_first = advised.insert(error.field.clone());
            if is_first {
                let (field, unread) = (header.form().name_of(&error.field), header.not_understood());
                error.message +=
                    &format!(", and the file has no column for it. {unread}Name one with `map={field}:HEADER`");
                if header.form().layout.keys.contains(&field) {
                    return true;
                }
                error.message += &format!(", or give all new records one value with `default={field}:VALUE`");
            }
            is_first || !is_all_refused
        });
    }
}

pub(super) fn refusal(error: sheet::Error) -> Problem {
    match error {
        sheet::Error::Unreadable { code, row, message } => {
            Problem::invalid(code, vec![FieldError { row, ..FieldError::new("file", message) }])
        }
        sheet::Error::Option { option, message } => unit_of_work::Error::invalid(option, message).into(),
        sheet::Error::TooLarge(_) | sheet::Error::TooWide { .. } => input::too_large(error.to_string()),
    }
}
