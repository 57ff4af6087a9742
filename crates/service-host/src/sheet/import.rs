//! An import's request, its rows' errors and its answer. What the rows mean is the service's business.

use std::collections::BTreeSet;

use axum::extract::{FromRequest, Request};
use csv::StringRecord;
use encoding_rs::{Encoding, UTF_8};
use garde::Validate;
use sea_orm::ConnectionTrait;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Layout,
    dates::{DateOrder, Dates},
    header::Header,
    needs_guard,
    table::Table,
};
use crate::{
    Answer, App, Error, FieldError, Problem, Scope, Unit,
    http::{command, input, reply::Reply},
    values::Day,
};

const MAX_BYTES: usize = 50 * 1024 * 1024;

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// Give the answer, and change nothing.
    #[serde(default)]
    dry_run: bool,
    /// Import the good rows and list the bad ones, instead of refusing the file.
    #[serde(default)]
    skip_invalid: bool,
    /// Needed only where no date in the file shows whether the day or the month comes first.
    #[param(inline)]
    date_order: Option<DateOrder>,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportReport {
    created: usize,
    updated: usize,
    unchanged: usize,
    skipped: usize,
    #[schema(example = json!(["Shoe size"]))]
    ignored_columns: Vec<String>,
    /// Why each skipped row was skipped.
    #[schema(example = json!([]))]
    errors: Vec<FieldError>,
}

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

/// An uploaded file and an open unit of work, for a caller with the service's writing role.
pub struct Import {
    pub unit: Unit,
    options: ImportOptions,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    header: Option<Header>,
    report: ImportReport,
}

impl FromRequest<App> for Import {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        let (mut parts, body) = request.into_parts();
        let origin = command::writer(&parts, app)?;
        let options = input::query(parts.uri.query().unwrap_or_default())?;
        let is_csv = |kind: &mime::Mime| matches!(kind.essence_str(), "text/csv" | "text/tab-separated-values");
        let kind = input::content_type(&parts.headers).filter(is_csv);
        let kind = kind.ok_or_else(|| input::unsupported("send the file with `Content-Type: text/csv`"))?;
        let encoding =
            kind.get_param(mime::CHARSET).map_or(Some(UTF_8), |label| Encoding::for_label(label.as_str().as_bytes()));
        let encoding = encoding.ok_or_else(|| input::unsupported("the charset is not a known one"))?;
        let bytes = input::bytes(body, MAX_BYTES, "50 MiB").await?;
        let unit = command::open(&mut parts, app, origin, &bytes).await?;
        // A plan that was kept from when a table was small would scan it for every row.
        unit.db()
            .execute_unprepared("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off")
            .await
            .map_err(Problem::from)?;
        Ok(Self { unit, options, bytes, encoding, header: None, report: ImportReport::default() })
    }
}

impl Import {
    /// Reads every row with `read`. A row with a bad cell is reported and left out; the others come with their numbers.
    pub fn rows<T>(&mut self, layout: &Layout, read: impl Fn(&mut Cells<'_>) -> T) -> Result<Vec<(usize, T)>, Problem> {
        tokio::task::block_in_place(|| {
            let Table { header, rows } = Table::read(&std::mem::take(&mut self.bytes), self.encoding, layout)?;
            let date_cells =
                rows.iter().flat_map(|(_, record)| layout.dates.iter().flat_map(|field| header.cells(record, field)));
            let dates = Dates::new(self.options.date_order, date_cells, self.unit.today());
            let mut good = Vec::with_capacity(rows.len());
            for (row, record) in rows {
                let mut cells = Cells { header: &header, record: &record, dates, errors: Vec::new() };
                if record.iter().skip(header.record.len()).any(|cell| !cell.trim().is_empty()) {
                    cells.refuse("row", "has more cells than the header; a cell that holds the separator needs quotes");
                }
                for field in header.conflicts(&record) {
                    cells.refuse(field, "differs between two columns of this name; remove one");
                }
                let value = read(&mut cells);
                if cells.errors.is_empty() {
                    good.push((row, value));
                }
                self.report.errors.extend(cells.errors.into_iter().map(|error| FieldError { row: Some(row), ..error }));
            }
            self.report.ignored_columns = header.ignored();
            self.header = Some(header);
            Ok(good)
        })
    }

    /// Names a column in `ignoredColumns` that turned out to mean something else.
    pub fn ignore(&mut self, field: &str) {
        let name = self.column(field);
        self.report.ignored_columns.extend(name);
    }

    fn column(&self, field: &str) -> Option<String> {
        self.header.as_ref().and_then(|header| Some(header.record[header.place(field)?].trim().to_owned()))
    }

    /// Reports a row that a rule refused. `field` is used where the error names none.
    pub fn refuse(&mut self, row: usize, field: &str, error: Error) {
        let (code, field, message) = match error {
            Error::NotHeardOf { code, field, message } => (Some(code), field, message),
            Error::Invalid { field, message, .. } => (None, field, message),
            other => (None, field, other.to_string()),
        };
        self.report.errors.push(FieldError { row: Some(row), code, ..FieldError::new(field, message) });
    }

    pub fn count(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Created => self.report.created += 1,
            Outcome::Updated => self.report.updated += 1,
            Outcome::Unchanged => self.report.unchanged += 1,
        }
    }

    /// Whether the good rows are to be saved, given the errors so far.
    pub fn writes(&self) -> bool {
        !self.options.dry_run && (self.options.skip_invalid || self.report.errors.is_empty())
    }

    /// Commits and reports, or refuses the whole file.
    pub async fn finish(mut self) -> Answer {
        let mut errors = std::mem::take(&mut self.report.errors);
        errors.sort_by_key(|error| error.row);
        for error in &mut errors {
            error.column = self.column(&error.field);
        }
        if !errors.is_empty() && !self.options.skip_invalid {
            return Err(Problem::invalid("invalid_rows", errors));
        }
        let skipped = errors.iter().map(|error| error.row).collect::<BTreeSet<_>>().len();
        self.unit.report(&ImportReport { skipped, errors, ..self.report }).await
    }
}

/// One row's cells, by field. A blank or missing cell is `None`, and so is a bad one, which is also reported.
pub struct Cells<'a> {
    header: &'a Header,
    record: &'a StringRecord,
    dates: Dates,
    errors: Vec<FieldError>,
}

impl<'a> Cells<'a> {
    /// Whether the file has this column at all.
    pub fn has(&self, field: &str) -> bool {
        self.header.place(field).is_some()
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        let cell = self.header.cells(self.record, field).next()?;
        Some(cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell))
    }

    pub fn value<T: From<String> + Validate<Context = ()>>(&mut self, field: &str) -> Option<T> {
        let value = T::from(self.text(field)?.to_owned());
        let report = value.validate().err();
        report.iter().flat_map(garde::Report::iter).for_each(|(_, error)| self.refuse(field, error.message()));
        report.is_none().then_some(value)
    }

    pub fn date(&mut self, field: &str) -> Option<Day> {
        self.dates.parse(self.text(field)?).map_err(|message| self.refuse(field, message)).ok()
    }

    pub fn refuse(&mut self, field: &str, message: impl Into<String>) {
        self.errors.push(FieldError::new(field, message));
    }
}
