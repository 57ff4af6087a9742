//! The staff directory, which everyone in a company may be given.
//!
//! Nothing in it tells who is on leave, is about to leave or is yet to start, and it searches only
//! what it shows.

use serde::{Deserialize, Serialize};
use service_host::{DirectoryReader, Listing, Page, Problem, Routes};
use unit_of_work::{IdList, text};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::list::page_by_name;
use crate::{
    db::{
        chart::{self, present},
        employee::{ID, MANAGER},
    },
    domain::{Employee, EmployeeId},
};

/// The addresses are compared beside their keys, since a record that waits for a key has an unclean
/// one.
const SHOWN_TEXT: &str = "without_joiners(concat_ws(' ', first_name, last_name, \
    CASE WHEN personal_email IS NULL \
        OR (email_key <> personal_email_key AND lower_case(email) <> lower_case(personal_email)) THEN email END, \
    job_title, department))";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Words that must all be in the name, work email, job title or department.
    q: Option<String>,
    /// Those who report to any of these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    manager_ids: Option<IdList<Employee>>,
    /// This person and all their managers.
    #[param(value_type = Option<Uuid>)]
    upwards_from: Option<EmployeeId>,
    /// Those who have no manager here: the `leaders` have reports, and the `others` have none.
    #[param(inline)]
    top: Option<Top>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Top {
    Leaders,
    Others,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct DirectoryEntry {
    #[schema(value_type = Uuid)]
    id: EmployeeId,
    first_name: String,
    last_name: Option<String>,
    /// Null where it is also their personal address.
    email: Option<String>,
    job_title: Option<String>,
    department: Option<String>,
    /// Null where their manager is yet to start.
    #[schema(value_type = Option<Uuid>)]
    manager_id: Option<EmployeeId>,
    manager_name: Option<String>,
    /// How many report to them. Only with `managerIds`, `upwardsFrom` or `top`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    report_count: Option<i64>,
}

/// List the present staff, by name
#[utoipa::path(get, path = "/api/directory", params(Filter), responses((status = 200, body = Page<DirectoryEntry>)), extensions(("x-directory" = json!(true))))]
async fn list(
    DirectoryReader(reader): DirectoryReader,
    listing: Listing<Filter>,
) -> Result<Page<DirectoryEntry>, Problem> {
    let Filter {
        q,
        manager_ids,
        upwards_from,
        top,
    } = &listing.filter;
    let mut query = present(&reader).filter(text::matching_in(SHOWN_TEXT, q.as_deref()));
    if let Some(ids) = manager_ids {
        let shown = present(&reader)
            .filter(ID.is_any_of(ids.iter()))
            .ids()
            .await?;
        query = query.filter(MANAGER.is_any_of(shown));
    }
    if let Some(id) = upwards_from {
        query = query.filter(ID.is_any_of(chart::upwards_from(&reader, *id).await?));
    }
    if let Some(top) = top {
        query = query.filter(chart::at_the_top(&reader, matches!(top, Top::Leaders)).await?);
    }
    let page = page_by_name(&reader, query, &listing).await?;
    let is_for_a_chart = manager_ids.is_some() || upwards_from.is_some() || top.is_some();
    let counted = page.items.iter().map(|employee| employee.id).collect();
    let counts = if is_for_a_chart {
        Some(chart::report_counts(&reader, counted).await?)
    } else {
        None
    };
    let named = ID.is_any_of(page.items.iter().filter_map(|employee| employee.manager_id));
    let managers = present(&reader).filter(named).all().await?;
    Ok(page.map(|employee: Employee| {
        let manager = managers
            .iter()
            .find(|manager| Some(manager.id) == employee.manager_id);
        let personal_key = employee.personal_email.as_deref().map(text::key);
        DirectoryEntry {
            report_count: counts
                .as_ref()
                .map(|counts| counts.get(&employee.id).copied().unwrap_or_default()),
            id: employee.id,
            first_name: employee.first_name,
            last_name: employee.last_name,
            email: employee
                .email
                .filter(|email| Some(text::key(email)) != personal_key),
            job_title: employee.job_title,
            department: employee.department,
            manager_id: manager.map(|manager| manager.id),
            manager_name: manager.map(Employee::full_name),
        }
    }))
}
