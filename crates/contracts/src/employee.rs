//! The employee service's events. Each carries the whole public state, so a consumer needs only the
//! newest.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shared_kernel::{EventSpec, Redaction};
use utoipa::{PartialSchema, ToSchema};
use uuid::Uuid;

use crate::{
    erasure::ERASED,
    producer::{ASSET, EMPLOYEE, RECRUITMENT},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum EmployeeStatus {
    Onboarding,
    Active,
    OnLeave,
    Offboarding,
    Terminated,
}

/// An employee's public state after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EmployeeState {
    pub employee_id: Uuid,
    pub employee_number: String,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email: Option<String>,
    pub job_title: Option<String>,
    pub department: Option<String>,
    pub manager_id: Option<Uuid>,
    #[schema(inline)]
    pub status: EmployeeStatus,

    /// True from the first day to the last: while Active, OnLeave or Offboarding. An event that an earlier release
    /// stored lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub employed: Option<bool>,

    pub start_date: Option<NaiveDate>,

    /// Set while the status is Offboarding or Terminated, and for someone Onboarding who has a fixed term.
    pub last_day: Option<NaiveDate>,

    pub never_started: bool,

    /// The application of the hire that was last applied to this person.
    pub application_id: Option<Uuid>,

    /// Whether this employment is owed a starter kit.
    pub kit_due: bool,

    /// Starts at 1, and rises with each rehire.
    pub employment: i32,

    /// Also true during a leave while Offboarding.
    #[serde(default)]
    pub on_leave: bool,

    /// How often a termination of theirs was undone after it had taken effect.
    #[serde(default)]
    pub reinstatements: i32,

    /// Their personal data is erased, also from this event. Erase your own copy, and take no later state that lacks this.
    #[serde(default)]
    pub erased: bool,
}

/// The first name in the state of a voided record.
const VOIDED: &str = "Voided";

impl EmployeeState {
    /// The placeholder state of someone whose record was voided, either by HR or because a restored
    /// database lacks it.
    pub fn voided(employee_id: Uuid, today: NaiveDate) -> Self {
        Self {
            employee_id,
            employee_number: employee_id.to_string(),
            first_name: VOIDED.to_owned(),
            last_name: None,
            email: None,
            job_title: None,
            department: None,
            manager_id: None,
            status: EmployeeStatus::Terminated,
            employed: Some(false),
            start_date: None,
            last_day: Some(today),
            never_started: false,
            application_id: None,
            kit_due: false,
            employment: 1,
            on_leave: false,
            reinstatements: 0,
            erased: false,
        }
    }

    /// How to redact the earlier events of the erased person whose state this is. Afterwards none
    /// of those events says that the person works here.
    pub fn redaction(&self) -> Redaction {
        let kept = [
            "employeeId",
            "managerId",
            "startDate",
            "neverStarted",
            "applicationId",
            "employment",
            "reinstatements",
        ];
        Redaction::keeping(kept)
            .replacing("employeeNumber", self.employee_id.to_string())
            .replacing("firstName", ERASED)
            .replacing("status", json!(EmployeeStatus::Terminated))
            .replacing("employed", false)
            .replacing("lastDay", json!(self.last_day))
            .replacing("kitDue", false)
            .replacing("onLeave", false)
    }

    /// Whether this is a placeholder that [`Self::voided`] made.
    pub fn is_voided(&self) -> bool {
        self.first_name == VOIDED && self.employee_number == self.employee_id.to_string()
    }
}

/// Any of the employee events.
pub trait EmployeeEvent: shared_kernel::Event {
    fn state(&self) -> &EmployeeState;
}

/// Declares an event type for each `Name => consumers` line, and this module's `catalog`. Each type
/// wraps an [`EmployeeState`], and has its JSON and its schema.
macro_rules! employee_events {
    ($($name:ident => $consumers:expr,)*) => {
        $(
            #[derive(Clone, Debug, Serialize, Deserialize)]
            pub struct $name(pub EmployeeState);

            event!($name: "employeeId", "employeeNumber", "firstName");

            impl EmployeeEvent for $name {
                fn state(&self) -> &EmployeeState {
                    &self.0
                }
            }

            impl PartialSchema for $name {
                fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                    EmployeeState::schema()
                }
            }
        )*

        pub(crate) fn catalog() -> Vec<EventSpec> {
            vec![$(EMPLOYEE.publishes::<$name>($consumers)),*]
        }
    };
}

const ASSETS: &[&str] = &[ASSET.service];

/// Recruitment consumes the events that can answer a hire, those that tell whether the hire's seat
/// is still held, and erasures.
const ASSETS_AND_RECRUITMENT: &[&str] = &[ASSET.service, RECRUITMENT.service];

employee_events! {
    EmployeeCreated => ASSETS_AND_RECRUITMENT,
    EmployeeUpdated => ASSETS_AND_RECRUITMENT,
    EmployeeActivated => ASSETS,
    EmployeeLeaveStarted => ASSETS,
    EmployeeLeaveEnded => ASSETS,
    EmployeeTerminationScheduled => ASSETS,
    EmployeeTerminationCancelled => ASSETS_AND_RECRUITMENT,
    EmployeeTerminated => ASSETS_AND_RECRUITMENT,
    EmployeeRehired => ASSETS_AND_RECRUITMENT,
    EmployeeCleared => ASSETS,
    EmployeeVoided => ASSETS,
    EmployeeErased => ASSETS_AND_RECRUITMENT,
}
