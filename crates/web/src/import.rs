//! An import's request, its rows' errors and its answer. What the rows mean is the service's business.

use std::{collections::BTreeSet, time::Duration};

use axum::extract::{FromRequest, Request};
use encoding_rs::{Encoding, UTF_8};
use sea_orm::ConnectionTrait;
use serde::{Deserialize, Serialize};
use sheet::{Cells, DateOrder, Header, Layout, Parsed, Table};
use unit_of_work::{Error, FieldError, Tenant, TenantScope};
use utoipa::{IntoParams, ToSchema};

use crate::{
    app::App,
    capacity::{PATIENCE, Permit, Share},
    command, input,
    problem::Problem,
    reply::{Answer, Reply},
    unit::AnsweringUnit,
};

const MAX_BYTES: usize = 50 * 1024 * 1024;
const MAX_IN_WORDS: &str = "50 MiB";
/// Short, because small files queue behind a large one that waits for room.
const ROOM_WAIT: Duration = Duration::from_secs(1);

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
    pub unit: AnsweringUnit,
    options: ImportOptions,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    header: Option<Header>,
    report: ImportReport,
    /// The room for its file, and its turn.
    _permits: [Permit; 2],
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
        // The turn is taken after the upload, so that a slow one keeps no other import waiting.
        let kibibytes = input::room_for(&body, MAX_BYTES, MAX_IN_WORDS)?.div_ceil(1024) as u32;
        let mut room = wait_for(&app.0.capacity.uploads, origin.tenant, kibibytes, ROOM_WAIT).await?;
        let mut bytes = input::bytes(body, MAX_BYTES, MAX_IN_WORDS).await?;
        // One that declared no length was given room for the largest.
        bytes.shrink_to_fit();
        room.iter_mut()
            .flatten()
            .for_each(|permit| drop(permit.split(kibibytes as usize - bytes.len().div_ceil(1024))));
        let turn = wait_for(&app.0.capacity.imports, origin.tenant, 1, PATIENCE).await?;
        let unit = command::open(&mut parts, app, origin, &bytes).await?;
        // A plan that was kept from when a table was small would scan it for every row.
        unit.transaction
            .execute_unprepared("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off")
            .await
            .map_err(Problem::from)?;
        Ok(Self {
            unit,
            options,
            bytes,
            encoding,
            header: None,
            report: ImportReport::default(),
            _permits: [room, turn],
        })
    }
}

async fn wait_for(share: &Share, tenant: Tenant, amount: u32, patience: Duration) -> Result<Permit, Problem> {
    let taken = tokio::time::timeout(patience, share.take(tenant, amount)).await;
    taken.map_err(|_| Problem::busy("other imports are under way; nothing was changed"))
}

impl Import {
    /// Reads every row with `read`. A row with a bad cell is reported and left out; the others come with their numbers.
    pub fn rows<T>(&mut self, layout: &Layout, read: impl Fn(&mut Cells<'_>) -> T) -> Result<Vec<(usize, T)>, Problem> {
        let Parsed { header, rows, errors } = tokio::task::block_in_place(|| {
            let bytes = std::mem::take(&mut self.bytes);
            Table::read(&bytes, self.encoding, layout)?.parse(self.options.date_order, self.unit.today(), read)
        })
        .map_err(refusal)?;
        self.report.errors.extend(errors);
        self.report.ignored_columns = header.ignored();
        self.header = Some(header);
        Ok(rows)
    }

    /// Names a column in `ignoredColumns` that turned out to mean something else.
    pub fn ignore(&mut self, field: &str) {
        let name = self.column(field);
        self.report.ignored_columns.extend(name);
    }

    fn column(&self, field: &str) -> Option<String> {
        self.header.as_ref()?.name_of(field)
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

fn refusal(error: sheet::Error) -> Problem {
    match error {
        sheet::Error::Unreadable { code, row, message } => {
            Problem::invalid(code, vec![FieldError { row, ..FieldError::new("file", message) }])
        }
        sheet::Error::TooManyRows | sheet::Error::TooWide { .. } => input::too_large(error.to_string()),
    }
}
