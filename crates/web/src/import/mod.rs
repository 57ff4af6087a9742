//! An import as a service sees it. What the rows mean is the service's business.

mod outline;
mod report;
mod upload;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use sheet::{Cells, Choices, Form, Header, Layout, Outline, Parsed, Table};
use unit_of_work::{Error, FieldError, TenantScope};
use uuid::Uuid;

pub use self::{
    outline::FileOutline,
    report::{ImportReport, Outcome, Values},
    upload::{ImportOptions, LayoutOptions, SheetOption},
};
use self::{report::refusal, upload::Upload};
use crate::{
    app::App,
    import_progress::ImportProgress,
    problem::Problem,
    reader::Reader,
    reply::{Answer, Reply},
    unit::AnsweringUnit,
};

/// An uploaded file and an open unit of work, for a caller with the service's writing role.
pub struct Import {
    pub unit: AnsweringUnit,
    upload: Upload,
    header: Option<Header>,
    report: ImportReport,
}

impl FromRequest<App> for Import {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        let (upload, unit) = Upload::receive(request, app).await?;
        Ok(Self { unit, header: None, report: ImportReport::new(upload.options.dry_run), upload })
    }
}

/// A file's rows as values.
pub struct FileRows<T> {
    /// With their numbers.
    pub good: Vec<(usize, T)>,
    /// What could be read of those with a bad cell, which are reported already.
    pub refused: Vec<T>,
    /// The values of `default`, read as one row.
    pub defaults: T,
}

impl FromRequestParts<App> for ImportProgress {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(app.0.imports.of(Reader::from_request_parts(parts, app).await?.tenant()))
    }
}

impl Import {
    /// Reads every row with `read`. A row with a bad cell is reported and left out; the others come with their numbers.
    pub fn rows<T>(&mut self, layout: &Layout, read: impl Fn(&mut Cells<'_>) -> T) -> Result<Vec<(usize, T)>, Problem> {
        if !self.upload.layout.default.is_empty() {
            return Err(Error::invalid("default", "is not taken by this import").into());
        }
        let (table, _) = self.table(&Form::from(*layout))?;
        Ok(self.parse(table, read)?.0)
    }

    /// As [`rows`](Self::rows), for a service that takes `default`. So `read` must ask for no cell to be filled.
    pub fn read<T>(&mut self, form: &Form, read: impl Fn(&mut Cells<'_>) -> T) -> Result<FileRows<T>, Problem> {
        let (table, choices) = self.table(form)?;
        let defaults = table.defaults(&choices, &read).map_err(refusal)?;
        let (good, refused) = self.parse(table, read)?;
        Ok(FileRows { good, refused, defaults })
    }

    /// The file's headers, also where no row of it could be imported.
    pub fn outline(self, form: &Form) -> Result<FileOutline, Problem> {
        Ok(tokio::task::block_in_place(|| Outline::of(&self.upload.source, form)).map_err(refusal)?.into())
    }

    fn table(&mut self, form: &Form) -> Result<(Table, Choices), Problem> {
        let choices = Choices::read(form, &self.upload.layout.map, &self.upload.layout.default).map_err(refusal)?;
        let (source, order, today) =
            (std::mem::take(&mut self.upload.source), self.upload.options.date_order, self.unit.today());
        let table = tokio::task::block_in_place(|| Table::read(source, form, &choices, order, today));
        Ok((table.map_err(refusal)?, choices))
    }

    fn parse<T>(&mut self, table: Table, read: impl Fn(&mut Cells<'_>) -> T) -> Result<(Numbered<T>, Vec<T>), Problem> {
        let parsed = tokio::task::block_in_place(|| table.parse(read, |warning| self.report.warn(warning)));
        let Parsed { header, rows, refused, errors } = parsed.map_err(refusal)?;
        self.upload.progress.add(rows.len() + refused.len(), refused.len());
        self.report.errors.extend(errors);
        self.header = Some(header);
        Ok((rows, refused))
    }

    /// Whether the file has a column for this field.
    pub fn has(&self, field: &str) -> bool {
        self.header.as_ref().is_some_and(|header| header.has(field))
    }

    /// Names a column in `ignoredColumns` that turned out to mean something else.
    pub fn ignore(&mut self, field: &str) {
        self.header.iter_mut().for_each(|header| header.ignore(field));
    }

    /// Reports a row that a rule refused. `field` is used where the error names none.
    pub fn refuse(&mut self, row: usize, field: &str, error: Error) {
        self.report.errors.push(in_row(row, field, error));
        self.upload.progress.add(0, 1);
    }

    /// As [`refuse`](Self::refuse), for what keeps no row out.
    pub fn warn(&mut self, row: usize, warning: Error) {
        self.report.warn(in_row(row, "row", warning));
    }

    pub fn count(&mut self, outcome: Outcome) {
        self.report.count(outcome);
        self.upload.progress.add(0, 1);
    }

    pub fn is_dry_run(&self) -> bool {
        self.upload.options.dry_run
    }

    /// In a dry run, lists how a stored record would change. `name` tells people which it is.
    pub fn compare(&mut self, row: Option<usize>, id: impl Into<Uuid>, name: &str, before: &Values, after: &Values) {
        self.report.compare(row, id.into(), name, before, after);
    }

    /// Whether the good rows are to be saved, given the errors so far.
    pub fn writes(&self) -> bool {
        !self.upload.options.dry_run && (self.upload.options.skip_invalid || self.report.errors.is_empty())
    }

    /// Commits and reports, or refuses the whole file.
    pub async fn finish(self) -> Answer {
        let report = match &self.header {
            Some(header) => self.report.complete(header, self.upload.options.skip_invalid)?,
            None => self.report,
        };
        self.unit.report(&report).await
    }
}

type Numbered<T> = Vec<(usize, T)>;

fn in_row(row: usize, field: &str, error: Error) -> FieldError {
    let (code, field, message) = match error {
        Error::NotHeardOf { code, field, message } => (Some(code), field, message),
        Error::Invalid { field, message, .. } => (None, field, message),
        other => (None, field, other.to_string()),
    };
    FieldError { row: Some(row), code, ..FieldError::new(field, message) }
}
