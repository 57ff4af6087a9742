//! The staff directory, which everyone in a company may be given.
//!
//! Nothing in it tells who is on leave, is about to leave or is yet to start, and it searches only what it shows.

use sea_orm::{ColumnTrait, Condition};
use serde::{Deserialize, Serialize};
use service_host::{DirectoryReader, Listing, Page, Problem, Reader, Routes};
use unit_of_work::{Rows, TenantScope, text};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::list::page_by_name;
use crate::{
    db::employee::{Column, Entity, ID},
    domain::{Employee, EmployeeId, Status},
};

const SHOWN_TEXT: &str = "concat_ws(' ', first_name, last_name, \
    CASE WHEN email_key IS DISTINCT FROM personal_email_key THEN email END, job_title, department)";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Words that must all be in the name, work email, job title or department.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct DirectoryEntry {
    #[schema(value_type = Uuid)]
    id: EmployeeId,
    first_name: String,
    last_name: Option<String>,
    /// Null where their personal address stands in for a work one.
    email: Option<String>,
    job_title: Option<String>,
    department: Option<String>,
    /// Null where their manager is yet to start.
    #[schema(value_type = Option<Uuid>)]
    manager_id: Option<EmployeeId>,
    manager_name: Option<String>,
}

fn present(reader: &Reader) -> Rows<'_, Entity> {
    reader.rows(Entity).filter(Column::Status.is_in([Status::Active, Status::OnLeave, Status::Offboarding]))
}

/// List the present staff, by name
#[utoipa::path(get, path = "/api/directory", params(Filter), responses((status = 200, body = Page<DirectoryEntry>)), extensions(("x-directory" = json!(true))))]
async fn list(
    DirectoryReader(reader): DirectoryReader,
    listing: Listing<Filter>,
) -> Result<Page<DirectoryEntry>, Problem> {
    let words = text::words(listing.filter.q.as_deref());
    let matching = words.iter().fold(Condition::all(), |all, word| all.add(text::holds(SHOWN_TEXT, word)));
    let page = page_by_name(&reader, present(&reader).filter(matching), &listing).await?;
    let named = ID.is_any_of(page.items.iter().filter_map(|employee| employee.manager_id));
    let managers = present(&reader).filter(named).all().await?;
    Ok(page.map(|employee: Employee| {
        let manager = managers.iter().find(|manager| Some(manager.id) == employee.manager_id);
        DirectoryEntry {
            id: employee.id,
            first_name: employee.first_name,
            last_name: employee.last_name,
            email: employee.email.filter(|_| employee.email_key != employee.personal_email_key),
            job_title: employee.job_title,
            department: employee.department,
            manager_id: manager.map(|manager| manager.id),
            manager_name: manager.map(Employee::full_name),
        }
    }))
}
