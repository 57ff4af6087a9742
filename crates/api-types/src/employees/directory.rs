//! The staff directory, which everyone in a company may be given.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::id_list::IdList;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryEntry {
    pub id: Uuid,

    pub first_name: String,

    pub last_name: Option<String>,

    /// Null where it is also their personal address.
    pub email: Option<String>,

    pub job_title: Option<String>,

    pub department: Option<String>,

    /// Null where their manager is yet to start.
    pub manager_id: Option<Uuid>,

    pub manager_name: Option<String>,

    /// How many report to them. Only with `managerIds`, `upwardsFrom` or `top`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub report_count: Option<i64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DirectoryFilter {
    /// Words that must all be in the name, work email, job title or department.
    pub q: Option<String>,

    /// Those who report to any of these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    pub manager_ids: Option<IdList>,

    /// This person and all their managers.
    pub upwards_from: Option<Uuid>,

    /// Those who have no manager here: the `leaders` have reports, and the `others` have none.
    #[param(inline)]
    pub top: Option<DirectoryTop>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum DirectoryTop {
    Leaders,
    Others,
}
