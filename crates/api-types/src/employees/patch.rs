//! The changes that a `PATCH`, a plan or a file makes to an employee.
//!
//! In each field `None` leaves the value alone, and `Some(None)` clears it. Plans and the records
//! of hires store this type as JSON, so it must go on reading what earlier releases wrote.

use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    custom_fields::CustomFieldsPatch,
    values::{Day, Email, Name, present},
};

/// The fields to change. `null` clears one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"jobTitle": "Staff Engineer"}))]
pub struct EmployeePatch {
    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub first_name: Option<Name>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub last_name: Option<Option<Name>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub email: Option<Option<Email>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub personal_email: Option<Option<Email>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    #[schema(nullable = false)]
    pub employee_number: Option<Name>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub job_title: Option<Option<Name>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub department: Option<Option<Name>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Uuid>)]
    pub manager_id: Option<Option<Uuid>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_date: Option<Option<Day>>,

    #[serde(default, deserialize_with = "present")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[garde(dive)]
    pub custom_fields: Option<Option<CustomFieldsPatch>>,
}
