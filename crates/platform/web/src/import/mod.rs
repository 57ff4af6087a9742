//! An import as a service sees it. What the rows mean is the service's business.
//!
//! A file's rows, as values, would not fit in memory. A service takes them a batch at a time, keeps
//! a few bytes of each, and reads them again when it needs more.

mod errors;
mod opening;
mod remarks;
mod report;
mod threads;
mod upload;

use api_types::imports::{ImportProgress, MissingEmployee};
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use sheet::{Batch, Cells, Checked, Header, Line, Pass};
use unit_of_work::{Error, FieldError, TenantScope};

pub use self::report::{Outcome, Subject, Values};
use self::{report::Draft, upload::Upload};
use crate::{app::App, problem::Problem, reader::Reader, reply::Reply, unit::AnsweringUnit};

/// An uploaded file and an open unit of work, for a caller with the service's writing role.
pub struct Import {
    pub unit: AnsweringUnit,
    upload: Upload,
    header: Option<Header>,
    report: Draft,
    /// Whether rows are saved even if they are not to be kept.
    always_writes: bool,
}

impl FromRequest<App> for Import {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        let (upload, unit) = Upload::receive(request, app).await?;
        let report = Draft::new(upload.options.dry_run, upload.options.sync);
        Ok(Self {
            unit,
            header: None,
            report,
            upload,
            always_writes: false,
        })
    }
}

/// A batch of a file's rows as values.
pub struct FileRows<T> {
    pub good: Vec<Line<T>>,
    /// What could be read of those with a bad cell, which are reported already.
    pub refused: Vec<Line<T>>,
    /// The same for those whose record cannot be told, since a key is bad or the cells may be in
    /// the wrong columns.
    pub broken: Vec<T>,
}

impl FromRequestParts<App> for ImportProgress {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        Ok(app
            .0
            .imports
            .of(Reader::from_request_parts(parts, app).await?.tenant()))
    }
}

impl Import {
    /// Reads the next batch of rows with `read`, and reports their bad cells. Use it for one pass
    /// only.
    pub fn next_rows<T>(
        &mut self,
        pass: &mut Pass<'_>,
        read: impl Fn(&mut Cells<'_>) -> T,
    ) -> Option<FileRows<T>> {
        let mut rows = None;
        let mut batch = Batch::default();
        while !batch.is_full()
            && let Some(Checked {
                line,
                mut errors,
                mut warnings,
            }) = pass.check_next(&read)
        {
            // A sync would take the cells that are cut off for the truth.
            errors.extend(warnings.extract_if(.., |warning| {
                self.is_sync() && warning.has_code("cut_short")
            }));
            let rows = rows.get_or_insert_with(|| FileRows {
                good: Vec::new(),
                refused: Vec::new(),
                broken: Vec::new(),
            });
            batch.add(line.as_ref().map_or(0, |line| line.weight));
            match line {
                Some(line) if errors.is_empty() => rows.good.push(line),
                Some(line) if errors.iter().any(|error| self.hides_record(error)) => {
                    rows.broken.push(line.row)
                }
                Some(line) => rows.refused.push(line),
                None => self.upload.progress.add(0, 1),
            }
            errors
                .into_iter()
                .for_each(|error| self.report_error(error));
            warnings
                .into_iter()
                .for_each(|warning| self.report.add_warning(warning));
        }
        rows
    }

    fn hides_record(&self, error: &FieldError) -> bool {
        let is_a_key = |header: &Header| header.form().layout.keys.contains(&error.field.as_str());
        error.field == "row" || self.header.as_ref().is_some_and(is_a_key)
    }

    /// Whether the file has a column for this field.
    pub fn has(&self, field: &str) -> bool {
        self.header.as_ref().is_some_and(|header| header.has(field))
    }

    /// Names a column in `ignoredColumns` that turned out to mean something else.
    pub fn ignore(&mut self, field: &str) {
        self.header
            .iter_mut()
            .for_each(|header| header.ignore(field));
    }

    /// Reports a row that a rule refused. `field` is used where the error names none.
    pub fn refuse(&mut self, row: usize, field: &str, error: Error) {
        self.add_error(row, about(field, error));
    }

    pub fn add_error(&mut self, row: usize, error: FieldError) {
        self.report_error(FieldError {
            row: Some(row),
            ..error
        });
    }

    fn report_error(&mut self, error: FieldError) {
        let before = self.report.refused_rows();
        self.report.add_error(error, self.header.as_ref());
        self.upload
            .progress
            .add(0, self.report.refused_rows() - before);
    }

    /// As [`refuse`](Self::refuse), for what keeps no row out.
    pub fn warn(&mut self, row: usize, warning: Error) {
        self.add_warning(row, about("row", warning));
    }

    pub fn add_warning(&mut self, row: usize, warning: FieldError) {
        self.report.add_warning(FieldError {
            row: Some(row),
            ..warning
        });
    }

    /// Takes back the warnings with this code, once the whole file shows them to be needless.
    pub fn withdraw_warnings(&mut self, code: &str) {
        self.report.withdraw_warnings(code);
    }

    /// Skips the row of a person who was erased. It refuses no file, and its warning names nobody.
    pub fn skip_erased(&mut self, row: usize, field: &str) {
        let message = "is that of someone who was erased, so the row is passed over; \
                       if they are back, or this is someone else, add them by hand";
        self.add_warning(row, FieldError::new(field, message).with_code("erased"));
        self.report.count_erased();
        self.upload.progress.add(0, 1);
    }

    pub fn count(&mut self, outcome: Outcome) {
        self.report.count(outcome);
        self.upload.progress.add(0, 1);
    }

    pub fn is_dry_run(&self) -> bool {
        self.upload.options.dry_run
    }

    pub fn is_sync(&self) -> bool {
        self.upload.options.sync
    }

    pub fn skips_invalid(&self) -> bool {
        self.upload.options.skip_invalid
    }

    /// Refuses a sync that has no `force`. Bad rows are told first, since they may be the cause.
    pub fn require_force(&self, reason: &str) -> Result<(), Problem> {
        if self.upload.options.force || self.is_refused() {
            return Ok(());
        }
        let way = "Check the file. To see who they are, give `dryRun=true` with `force=true`; to go on, give `force=true`";
        let error = FieldError::new("force", format!("is needed, since {reason}. {way}"));
        Err(Problem::invalid(
            "force_required",
            vec![error.with_remedies(["force=true"])],
        ))
    }

    pub fn add_missing(&mut self, employee: MissingEmployee) {
        self.report.add_missing(employee);
    }

    pub fn count_plan(&mut self) {
        self.report.count_plan();
    }

    /// In a dry run, lists how a stored record would change.
    pub fn compare(&mut self, subject: Subject<'_>, before: &Values, after: &Values) {
        self.report.compare(subject, before, after);
    }

    /// Whether the errors so far refuse the whole file.
    fn is_refused(&self) -> bool {
        self.report.has_errors() && !self.upload.options.skip_invalid
    }

    /// Whether the good rows are to be saved, given the errors so far.
    pub fn writes(&self) -> bool {
        self.always_writes || !(self.is_dry_run() || self.is_refused())
    }

    /// For an import whose later steps read what its earlier ones saved. A dry run is then rolled
    /// back at its end.
    pub async fn write_from_now_on(&mut self) -> Result<(), Error> {
        self.always_writes = true;
        if self.is_dry_run() {
            self.unit.savepoint().await
        } else {
            Ok(())
        }
    }

    /// Runs a service's import on a thread where it may block. Then it commits and reports, or
    /// refuses the whole file.
    pub async fn run(
        mut self,
        import: impl AsyncFnOnce(&mut Self) -> Result<(), Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        threads::run(async move || {
            import(&mut self).await?;
            if self.always_writes && self.is_dry_run() {
                self.unit.roll_back_to_savepoint().await?;
            }
            let report = self
                .report
                .complete(self.header.as_ref(), self.upload.options.skip_invalid)?;
            Ok(self.unit.report(&report).await?.into_response())
        })
        .await
    }
}

fn about(field: &str, error: Error) -> FieldError {
    match error {
        Error::NotHeardOf {
            code,
            field,
            message,
        } => FieldError::new(field, message).with_code(code),
        Error::Invalid {
            code: Error::REQUIRED,
            field,
            message,
        } => FieldError::required(field, message),
        Error::Invalid { field, message, .. } => FieldError::new(field, message),
        other => FieldError::new(field, other.to_string()),
    }
}
