//! Listing the directory.

use api_types::employees::{DirectoryEntry, DirectoryFilter};
use service_host::{DirectoryReader, Listing, Page, Problem, Routes};
use unit_of_work::text;
use utoipa_axum::routes;

use super::queries;
use crate::employees::{listing::page_by_name, model::Employee};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list))
}

/// List the present staff, by name
#[utoipa::path(
    get,
    path = "/api/directory",
    params(DirectoryFilter),
    responses((status = 200, body = Page<DirectoryEntry>)),
    extensions(("x-directory" = json!(true)))
)]
async fn list(
    DirectoryReader(reader): DirectoryReader,
    listing: Listing<DirectoryFilter>,
) -> Result<Page<DirectoryEntry>, Problem> {
    let filter = &listing.filter;
    let query = queries::matching(&reader, filter).await?;
    let page = page_by_name(&reader, query, &listing).await?;

    let is_for_a_chart =
        filter.manager_ids.is_some() || filter.upwards_from.is_some() || filter.top.is_some();
    let report_counts = if is_for_a_chart {
        Some(queries::report_counts(&reader, &page.items).await?)
    } else {
        None
    };
    let managers = queries::managers_of(&reader, &page.items).await?;

    Ok(page.map(|employee| {
        let manager = managers
            .iter()
            .find(|manager| Some(manager.id) == employee.manager_id);
        let report_count = report_counts
            .as_ref()
            .map(|counts| counts.get(&employee.id).copied().unwrap_or_default());
        entry(employee, manager, report_count)
    }))
}

fn entry(
    employee: Employee,
    manager: Option<&Employee>,
    report_count: Option<i64>,
) -> DirectoryEntry {
    let personal_key = employee.personal_email.as_deref().map(text::key);
    let work_email = employee
        .email
        .filter(|email| Some(text::key(email)) != personal_key);

    DirectoryEntry {
        id: employee.id.uuid(),
        first_name: employee.first_name,
        last_name: employee.last_name,
        email: work_email,
        job_title: employee.job_title,
        department: employee.department,
        manager_id: manager.map(|manager| manager.id.uuid()),
        manager_name: manager.map(Employee::full_name),
        report_count,
    }
}
