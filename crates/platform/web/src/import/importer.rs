//! An import as a service sees it.

use api_types::{
    common::FieldError,
    imports::{FileColumn, FileOutline, ImportProgress, MissingEmployee},
};
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use futures_util::future::{BoxFuture, LocalBoxFuture};
use sheet::{Batch, Cells, Checked, Choices, Form, Header, Line, Outline, Pass, Settings, Table};
use unit_of_work::{Error, TenantScope};

use super::{
    report::{ChangedRecord, ReportBuilder, RowOutcome, Values},
    threads,
    upload::{Upload, file_problem},
};
use crate::{app::App, problem::Problem, reader::Reader, reply::Reply, unit::AnsweringUnit};

/// An uploaded file and an open unit of work, for a caller with the service's writing role.
pub struct Import {
    pub unit: AnsweringUnit,
    upload: Upload,

    /// `None` until the file is opened.
    header: Option<Header>,

    report: ReportBuilder,

    /// Whether rows are saved even if they are not to be kept.
    always_writes: bool,
}

impl FromRequest<App> for Import {
    type Rejection = Reply;

    async fn from_request(request: Request, app: &App) -> Result<Self, Reply> {
        let (upload, unit) = Upload::receive(request, app).await?;
        let report = ReportBuilder::new(upload.options);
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

/// Which list of [`FileRows`] a row belongs in.
enum RowState {
    Good,
    Refused,
    Broken,
}

impl FromRequestParts<App> for ImportProgress {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let reader = Reader::from_request_parts(parts, app).await?;
        Ok(app.0.imports.of(reader.tenant()))
    }
}

impl Import {
    /// Finds the file's header, and reads the values of the `default` options as if they were one
    /// row. So `read` must not require any cell to be filled. The error for a file with no header
    /// also says which of [`Settings::required`] it lacks.
    pub fn open<T>(
        &mut self,
        form: &Form,
        required: &[&[&str]],
        read: impl Fn(&mut Cells<'_>) -> T,
    ) -> Result<(Table, T), Problem> {
        let choices = self.choices(form).map_err(file_problem)?;
        let table = self
            .read_table(form, required, &choices)
            .map_err(file_problem)?;
        let defaults = table.defaults(&choices, read).map_err(file_problem)?;

        self.upload.progress.add_rows(table.rows());
        self.report.describe(&table);
        self.header = Some(table.header().clone());
        Ok((table, defaults))
    }

    fn choices(&self, form: &Form) -> Result<Choices, sheet::Error> {
        let layout = &self.upload.layout;
        Choices::read(form, &layout.map, &layout.default)?.with_values(form, &layout.map_value)
    }

    fn read_table(
        &mut self,
        form: &Form,
        required: &[&[&str]],
        choices: &Choices,
    ) -> Result<Table, sheet::Error> {
        let source = std::mem::take(&mut self.upload.source);
        let settings = Settings {
            order: self.upload.options.date_order,
            today: self.unit.today(),
            date_at: &|instant| self.unit.date_at(instant),
            required,
        };
        Table::read(source, form, choices, &settings)
    }

    /// The file's headers, also where no row of it could be imported.
    pub fn outline(self, form: &Form) -> Result<FileOutline, Problem> {
        let outline = tokio::task::block_in_place(|| Outline::of(&self.upload.source, form));
        let outline = outline.map_err(file_problem)?;

        let headers = outline
            .headers
            .into_iter()
            .map(|(header, example)| FileColumn { header, example });
        Ok(FileOutline {
            headers: headers.collect(),
            columns: outline.columns,
            fields: outline.fields,
            sheets: outline.sheets,
            sheet: outline.sheet,
        })
    }

    /// Reads the next batch of rows with `read`, and reports their bad cells. Use it for one pass
    /// only, or they would be reported twice.
    pub fn next_rows<T>(
        &mut self,
        pass: &mut Pass<'_>,
        read: impl Fn(&mut Cells<'_>) -> T,
    ) -> Option<FileRows<T>> {
        let mut rows = None;
        let mut batch = Batch::default();

        while !batch.is_full()
            && let Some(checked) = pass.check_next(&read)
        {
            let Checked {
                line,
                errors,
                warnings,
            } = checked;
            let rows = rows.get_or_insert_with(|| FileRows {
                good: Vec::new(),
                refused: Vec::new(),
                broken: Vec::new(),
            });
            batch.add(line.as_ref().map_or(0, |line| line.weight));

            match (line, self.report_cells(errors, warnings)) {
                (Some(line), RowState::Good) => rows.good.push(line),
                (Some(line), RowState::Refused) => rows.refused.push(line),
                (Some(line), RowState::Broken) => rows.broken.push(line.row),
                (None, _) => self.upload.progress.add_done(1),
            }
        }
        rows
    }

    /// Reports what was found in one row's cells.
    fn report_cells(
        &mut self,
        mut errors: Vec<FieldError>,
        mut warnings: Vec<FieldError>,
    ) -> RowState {
        // A sync would take cells that are cut off for the truth, so for it they are errors.
        if self.is_sync() {
            errors.extend(warnings.extract_if(.., |warning| warning.has_code("cut_short")));
        }

        let state = if errors.is_empty() {
            RowState::Good
        } else if errors.iter().any(|error| self.hides_record(error)) {
            RowState::Broken
        } else {
            RowState::Refused
        };

        for error in errors {
            self.report_error(error);
        }
        for warning in warnings {
            self.report.add_warning(warning);
        }
        state
    }

    /// Whether this error makes it unclear which record its row is about.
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
        if let Some(header) = &mut self.header {
            header.ignore(field);
        }
    }

    /// Reports a row that a rule refused. `field` is used where the error names none.
    pub fn refuse(&mut self, row: usize, field: &str, error: Error) {
        self.add_error(row, field_error(field, error));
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
        let newly_refused = self.report.refused_rows() - before;
        self.upload.progress.add_done(newly_refused);
    }

    /// As [`refuse`](Self::refuse), for a warning, which does not keep the row out.
    pub fn warn(&mut self, row: usize, warning: Error) {
        self.add_warning(row, field_error("row", warning));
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
        self.upload.progress.add_done(1);
    }

    /// Counts a good row.
    pub fn count(&mut self, outcome: RowOutcome) {
        self.report.count(outcome);
        self.upload.progress.add_done(1);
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

        let message = format!(
            "is needed, since {reason}. Check the file. To see who they are, give `dryRun=true` \
             with `force=true`; to go on, give `force=true`"
        );
        let error = FieldError::new("force", message).with_remedies(["force=true"]);
        Err(Problem::invalid("force_required", vec![error]))
    }

    /// In a sync, lists someone whom the file lacks.
    pub fn add_missing(&mut self, employee: MissingEmployee) {
        self.report.add_missing(employee);
    }

    pub fn count_plan(&mut self) {
        self.report.count_plan();
    }

    /// In a dry run, lists how a stored record would change.
    pub fn compare(&mut self, subject: ChangedRecord<'_>, before: &Values, after: &Values) {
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
        run_on_import_thread(Box::new(move || {
            Box::pin(async move {
                import(&mut self).await?;
                self.finish().await
            })
        }))
        .await
    }

    fn finish(self) -> LocalBoxFuture<'static, Result<Response, Problem>> {
        Box::pin(async move {
            // The whole of `self` must move in here, so that its permits last until the commit.
            let import = self;
            if import.always_writes && import.is_dry_run() {
                import.unit.roll_back_to_savepoint().await?;
            }

            let report = import.report.complete(import.header.as_ref())?;
            Ok(import.unit.report(&report).await?.into_response())
        })
    }
}

/// A whole import, with its type erased. The future is made on the thread that runs it, so it need
/// not be `Send`.
type ImportWork = Box<dyn FnOnce() -> LocalBoxFuture<'static, Result<Response, Problem>> + Send>;

fn run_on_import_thread(work: ImportWork) -> BoxFuture<'static, Result<Response, Problem>> {
    Box::pin(threads::run(async move || work().await))
}

/// `field` is used where the error names none.
fn field_error(field: &str, error: Error) -> FieldError {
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
