//! Naming an employee in a field.

use axum::{Json, response::IntoResponse};
use client::records::{DirectoryEntry, Employee};
use serde_json::{Value, json};

use uuid::Uuid;

use crate::{
    api::Got,
    entry::Entry,
    lookup::Named,
    outcome::Outcome,
    rights::Right,
    view::{
        parts::joined,
        words::{explain, full_name},
    },
    visit::Visit,
};

pub const SUGGESTIONS: &str = "/suggestions/people";
const MOST_SUGGESTED: usize = 8;

struct Match {
    id: Uuid,
    name: String,
    /// The key of a Chinese, Japanese or Korean name as it is usually written.
    family_name_first: Option<String>,
    /// What names them alone.
    text: String,
    job: String,
    has_left: bool,
}

/// What a field shows for someone, and reads back as them.
pub fn written(employee: &Employee) -> String {
    format!("{} ({})", employee.name(), employee.employee_number)
}

pub async fn written_by_id(visit: &Visit, id: Option<Uuid>) -> Got<String> {
    let Some(id) = id else {
        return Ok(String::new());
    };
    Ok(written(
        &visit.employees().get(&format!("employees/{id}")).await?,
    ))
}

async fn among_employees(visit: &Visit, mut query: Value) -> Got<Vec<Match>> {
    query["limit"] = json!(50);
    let found = visit
        .employees()
        .list::<Employee>("employees", query)
        .await?
        .items
        .into_iter();
    let matching = |employee: Employee| Match {
        id: employee.id,
        name: employee.name(),
        family_name_first: text_rules::family_name_first(
            &employee.first_name,
            employee.last_name.as_deref(),
        ),
        text: written(&employee),
        job: joined([&employee.job_title, &employee.department]),
        has_left: employee.status == "Terminated",
    };
    Ok(found
        .filter(|employee| !employee.erased)
        .map(matching)
        .collect())
}

/// A role that reads only the directory knows people by their email.
async fn search(visit: &Visit, words: &str) -> Got<Vec<Match>> {
    if visit.may(Right::Read) {
        let mut found = among_employees(visit, json!({ "q": words })).await?;
        found.sort_by_key(|found| found.has_left);
        return Ok(found);
    }
    let found = visit
        .employees()
        .list::<DirectoryEntry>("directory", json!({ "q": words, "limit": 50 }))
        .await?;
    let matching = |entry: DirectoryEntry| {
        let name = full_name(&entry.first_name, &entry.last_name);
        let job = joined([&entry.job_title, &entry.department]);
        let text = entry
            .email
            .map_or_else(|| name.clone(), |email| format!("{name} ({email})"));
        let family_name_first =
            text_rules::family_name_first(&entry.first_name, entry.last_name.as_deref());
        Match {
            id: entry.id,
            name,
            family_name_first,
            text,
            job,
            has_left: false,
        }
    };
    Ok(found.items.into_iter().map(matching).collect())
}

/// Those whom the text names exactly, and those who only have its words.
async fn candidates(visit: &Visit, typed: &str) -> Got<(Vec<Match>, Vec<Match>)> {
    // A name and a number may each have brackets of their own.
    let bracketed = typed
        .strip_suffix(')')
        .into_iter()
        .flat_map(|rest| rest.rmatch_indices(" (").map(|(at, _)| &rest[at + 2..]));
    let keys: Vec<&str> = bracketed
        .take(2)
        .chain([typed])
        .filter(|key| !key.is_empty() && key.len() < 255)
        .collect();
    for key in keys
        .iter()
        .filter(|_| visit.may(Right::Read))
        .collect::<Vec<_>>()
    {
        let mut found = among_employees(visit, json!({ "employeeNumber": key })).await?;
        if found.is_empty() && key.contains('@') {
            found = among_employees(visit, json!({ "email": key })).await?;
        }
        // A number that is left over beside another name must not decide.
        found.retain(|found| {
            *key == typed
                || text_rules::key(&found.text)
                    .starts_with(&text_rules::key(&typed[..typed.len() - key.len() - 3]))
        });
        // People who were stored with one number may still differ in their names.
        let is_written_so = |found: &Match| text_rules::key(&found.text) == text_rules::key(typed);
        if found.iter().any(is_written_so) {
            found.retain(is_written_so);
        }
        if !found.is_empty() {
            return Ok((found, Vec::new()));
        }
    }
    let found = search(visit, &typed.replace(['(', ')', ','], " ")).await?;
    let typed = text_rules::key(typed);
    Ok(found.into_iter().partition(|found| {
        let text = text_rules::key(&found.text);
        let is_their_name = text_rules::key(&found.name) == typed
            || found.family_name_first.as_ref() == Some(&typed);
        is_their_name || text == typed || text.ends_with(&format!(" ({typed})"))
    }))
}

/// A near miss is never taken, since it may be someone else. An error goes on from the field's
/// label.
pub(super) async fn find(visit: &Visit, typed: &str, takes_leavers: bool) -> Result<Uuid, String> {
    let (exact, near) = candidates(visit, &text_rules::clean(typed))
        .await
        .map_err(|trouble| explain(&trouble))?;
    let is_possible = |found: &&Match| takes_leavers || !found.has_left;
    let some = |found: &[Match]| {
        found
            .iter()
            .filter(is_possible)
            .take(4)
            .map(|found| format!("`{}`", found.text))
            .collect::<Vec<_>>()
            .join(" or ")
    };
    match (exact.iter().filter(is_possible).collect::<Vec<_>>().as_slice(), some(&near)) {
        ([only], _) => Ok(only.id),
        ([first, rest @ ..], _) if visit.may(Right::Read) && rest.iter().all(|other| other.text == first.text) => {
            Err("may be several people with the same name and number; give an email, or have HR void or change one"
                .into())
        }
        ([_, ..], _) => Err(format!("may be several people; write one of them in full, as in {}", some(&exact))),
        _ if !exact.is_empty() => Err("names someone who has left".into()),
        (_, near) if near.is_empty() => Err("names nobody who is known here; try their name, number or email".into()),
        (_, near) => Err(format!("must be a whole name, a number or an email, as in {near}")),
    }
}

pub async fn suggest(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Directory)?;
    let found = search(&visit, entry.asked("q"))
        .await?
        .into_iter()
        .take(MOST_SUGGESTED);
    let option = |found: Match| json!({ "value": found.text, "label": if found.has_left { "Has left".into() } else { found.job } });
    Ok(Json(found.map(option).collect::<Value>()).into_response())
}
