//! Naming an employee in a field.
//!
//! The user types a name, a number or an email, or picks a suggestion such as "Ada Byron
//! (E000042)". This module calls that text a reference. It is taken only if it fits exactly one
//! person, because a near miss may be someone else.

use api_types::employees::{DirectoryEntry, Employee, EmployeeStatus};
use axum::{Json, response::IntoResponse};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    api::ApiResult,
    context::RequestContext,
    input::RequestInput,
    lookup::Named,
    permission::Permission,
    response::PageResult,
    view::parts::joined,
    words::{explain, full_name},
};

pub const SUGGESTIONS_PATH: &str = "/suggestions/people";
const MAX_SUGGESTIONS: usize = 8;
const MAX_SEARCH_RESULTS: usize = 50;

/// How many people an error message offers.
const MAX_EXAMPLES: usize = 4;

/// No number or email is as long as this.
const IDENTIFIER_BYTES_LIMIT: usize = 255;

/// Whom a field may name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Among {
    Everyone,
    NotTerminated,
}

struct Match {
    id: Uuid,
    name: String,

    /// The comparison key of a Chinese, Japanese or Korean name as it is usually written.
    family_name_first: Option<String>,

    /// The text that names this person and no other.
    reference: String,

    job: String,
    has_left: bool,
}

impl Match {
    fn from_employee(employee: &Employee) -> Self {
        Self {
            id: employee.id,
            name: employee.name(),
            family_name_first: text_rules::family_name_first(
                &employee.first_name,
                employee.last_name.as_deref(),
            ),
            reference: reference(employee),
            job: joined([&employee.job_title, &employee.department]),
            has_left: employee.status == EmployeeStatus::Terminated,
        }
    }

    /// The directory has no numbers, so the reference has the email.
    fn from_directory(entry: &DirectoryEntry) -> Self {
        let last_name = entry.last_name.as_deref();
        let name = full_name(&entry.first_name, last_name);
        let reference = match &entry.email {
            Some(email) => format!("{name} ({email})"),
            None => name.clone(),
        };
        Self {
            id: entry.id,
            name,
            family_name_first: text_rules::family_name_first(&entry.first_name, last_name),
            reference,
            job: joined([&entry.job_title, &entry.department]),
            has_left: false,
        }
    }

    /// Whether the typed text, as a comparison key, is their whole name, number, email or
    /// reference.
    fn is_named_by(&self, typed: &str) -> bool {
        let reference = text_rules::key(&self.reference);
        text_rules::key(&self.name) == typed
            || self.family_name_first.as_deref() == Some(typed)
            || reference == typed
            || reference.ends_with(&format!(" ({typed})"))
    }
}

struct Matches {
    /// Those whom the text names exactly.
    exact: Vec<Match>,

    /// Those who only have its words.
    near: Vec<Match>,
}

/// What a field shows for someone, and reads back as them.
fn reference(employee: &Employee) -> String {
    format!("{} ({})", employee.name(), employee.employee_number)
}

/// A field's value for this employee. It is empty for `None`.
pub async fn reference_by_id(context: &RequestContext, id: Option<Uuid>) -> ApiResult<String> {
    let Some(id) = id else {
        return Ok(String::new());
    };
    let employee = context.employees().get(&format!("employees/{id}")).await?;
    Ok(reference(&employee))
}

async fn list_employees(context: &RequestContext, mut query: Value) -> ApiResult<Vec<Match>> {
    query["limit"] = json!(MAX_SEARCH_RESULTS);
    let page = context
        .employees()
        .list::<Employee>("employees", query)
        .await?;
    let employees = page.items.iter().filter(|employee| !employee.erased);
    Ok(employees.map(Match::from_employee).collect())
}

/// Searches the employees, or the directory for a role that may read no more.
async fn search(context: &RequestContext, words: &str) -> ApiResult<Vec<Match>> {
    if context.may(Permission::Read) {
        let mut found = list_employees(context, json!({ "q": words })).await?;
        found.sort_by_key(|person| person.has_left);
        return Ok(found);
    }

    let query = json!({ "q": words, "limit": MAX_SEARCH_RESULTS });
    let page = context.employees().list("directory", query).await?;
    Ok(page.items.iter().map(Match::from_directory).collect())
}

/// One way to read a typed text.
struct Reading<'a> {
    /// What stands before the brackets. It is `None` if the whole text is the identifier.
    name: Option<&'a str>,

    /// A number or an email.
    identifier: &'a str,
}

/// A name and a number may each have brackets of their own, so the text is split at each of its
/// last two opening brackets.
fn readings(typed: &str) -> Vec<Reading<'_>> {
    let mut readings = Vec::new();
    if let Some(text) = typed.strip_suffix(')') {
        for (start, bracket) in text.rmatch_indices(" (").take(2) {
            readings.push(Reading {
                name: Some(&text[..start]),
                identifier: &text[start + bracket.len()..],
            });
        }
    }

    readings.push(Reading {
        name: None,
        identifier: typed,
    });

    readings.retain(|reading| (1..IDENTIFIER_BYTES_LIMIT).contains(&reading.identifier.len()));
    readings
}

/// The employees who have a number or an email that is in the text.
async fn find_by_identifier(context: &RequestContext, typed: &str) -> ApiResult<Vec<Match>> {
    for Reading { name, identifier } in readings(typed) {
        let mut found = list_employees(context, json!({ "employeeNumber": identifier })).await?;
        if found.is_empty() && identifier.contains('@') {
            found = list_employees(context, json!({ "email": identifier })).await?;
        }

        // A number that was left in the field beside another name must not decide.
        if let Some(name) = name {
            let name = text_rules::key(name);
            found.retain(|person| text_rules::key(&person.reference).starts_with(&name));
        }

        // People who were stored with one number may still differ in their names.
        let is_written_so =
            |person: &Match| text_rules::key(&person.reference) == text_rules::key(typed);
        if found.iter().any(is_written_so) {
            found.retain(is_written_so);
        }

        if !found.is_empty() {
            return Ok(found);
        }
    }

    Ok(Vec::new())
}

async fn find_matches(context: &RequestContext, typed: &str) -> ApiResult<Matches> {
    if context.may(Permission::Read) {
        let exact = find_by_identifier(context, typed).await?;
        if !exact.is_empty() {
            return Ok(Matches {
                exact,
                near: Vec::new(),
            });
        }
    }

    let found = search(context, &typed.replace(['(', ')', ','], " ")).await?;
    let typed_key = text_rules::key(typed);
    let (exact, near) = found
        .into_iter()
        .partition(|person| person.is_named_by(&typed_key));
    Ok(Matches { exact, near })
}

fn examples(people: &[Match]) -> String {
    let quoted: Vec<_> = people
        .iter()
        .take(MAX_EXAMPLES)
        .map(|person| format!("`{}`", person.reference))
        .collect();
    quoted.join(" or ")
}

/// The one employee whom the text names. An error goes on from the field's label.
pub(super) async fn find(
    context: &RequestContext,
    typed: &str,
    among: Among,
) -> Result<Uuid, String> {
    let Matches {
        mut exact,
        mut near,
    } = find_matches(context, &text_rules::clean(typed))
        .await
        .map_err(|error| explain(&error))?;

    let names_someone = !exact.is_empty();
    if among == Among::NotTerminated {
        exact.retain(|person| !person.has_left);
        near.retain(|person| !person.has_left);
    }

    let message = match exact.as_slice() {
        [only] => return Ok(only.id),
        [first, others @ ..] => {
            let are_alike = others
                .iter()
                .all(|other| other.reference == first.reference);
            if are_alike && context.may(Permission::Read) {
                "may be several people with the same name and number; give an email, or have HR \
                 void or change one"
                    .into()
            } else {
                format!(
                    "may be several people; write one of them in full, as in {}",
                    examples(&exact)
                )
            }
        }
        [] if names_someone => "names someone who has left".into(),
        [] if near.is_empty() => {
            "names nobody who is known here; try their name, number or email".into()
        }
        [] => format!(
            "must be a whole name, a number or an email, as in {}",
            examples(&near)
        ),
    };

    Err(message)
}

/// The suggestions that the script shows while the user types.
pub async fn suggest(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Directory)?;

    let found = search(&context, input.param("q")).await?;
    let mut suggestions = Vec::new();
    for person in found.iter().take(MAX_SUGGESTIONS) {
        let label = if person.has_left {
            "Has left"
        } else {
            &person.job
        };
        suggestions.push(json!({ "value": person.reference, "label": label }));
    }

    Ok(Json(suggestions).into_response())
}
