//! The recruitment service's events. Salaries, interview notes and reasons never travel in them.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use shared_kernel::{EventSpec, ProofStatus, Redaction};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    erasure::ERASED,
    producer::{EMPLOYEE, RECRUITMENT},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum OpeningOutcome {
    Filled,
    Cancelled,
}

/// An opening takes applications, for the first time, after a hold, or because it has a free seat again.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpeningPublished {
    pub opening_id: Uuid,
    pub title: String,
    pub department: Option<String>,
    pub headcount: i32,
}

event!(OpeningPublished: "openingId", "title");

/// An opening was filled or cancelled.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpeningClosed {
    pub opening_id: Uuid,
    pub title: String,
    #[schema(inline)]
    pub status: OpeningOutcome,
}

event!(OpeningClosed: "openingId", "title");

/// A candidate applied.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationSubmitted {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(ApplicationSubmitted: "applicationId", "openingId", "candidateId");

/// An application went into screening.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationScreened {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(ApplicationScreened: "applicationId", "openingId", "candidateId");

/// An interview was booked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InterviewScheduled {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub interview_id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
}

event!(
    InterviewScheduled:
    "applicationId", "openingId", "candidateId", "interviewId", "interviewer"
);

/// An interview has another time or another interviewer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InterviewRescheduled {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub interview_id: Uuid,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,
}

event!(
    InterviewRescheduled:
    "applicationId", "openingId", "candidateId", "interviewId", "interviewer"
);

/// An interview will not take place.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InterviewCancelled {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub interview_id: Uuid,
}

event!(InterviewCancelled: "applicationId", "openingId", "candidateId", "interviewId");

/// An interview took place.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InterviewCompleted {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub interview_id: Uuid,
    pub recommendation: String,
}

event!(
    InterviewCompleted:
    "applicationId", "openingId", "candidateId", "interviewId", "recommendation"
);

/// The candidate got an offer. It replaces any earlier one.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfferExtended {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub start_date: NaiveDate,
    pub expires_on: Option<NaiveDate>,
}

event!(OfferExtended: "applicationId", "openingId", "candidateId");

/// The candidate accepted the offer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfferAccepted {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(OfferAccepted: "applicationId", "openingId", "candidateId");

/// The candidate declined the offer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfferDeclined {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(OfferDeclined: "applicationId", "openingId", "candidateId");

/// The candidate took a seat. The employee service answers with an employee's state that names this application, or
/// with `HireHeld`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CandidateHired {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
    pub first_name: String,
    pub last_name: Option<String>,

    /// The candidate's own address, by which a known person is recognised.
    pub email: String,

    /// The address wanted for the employee. It never identifies anyone.
    pub work_email: Option<String>,

    /// The employee that the recruiter says this person already is.
    pub employee_id: Option<Uuid>,

    pub job_title: String,
    pub department: Option<String>,
    pub start_date: NaiveDate,
    pub manager_id: Option<Uuid>,

    /// The recruiter says that this person is no employee, whoever has their address.
    #[serde(default)]
    pub new_employee: bool,

    /// A current employee keeps their present job until the start date.
    #[serde(default)]
    pub defer_move: bool,

    /// When the candidate applied. A termination after that holds the hire for HR.
    pub applied_at_utc: Option<DateTime<Utc>>,

    /// When the recruiter hired them. It stays the same when the hire is announced again.
    pub hired_at_utc: Option<DateTime<Utc>>,

    /// The candidate was erased, so this names nobody and must change nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

event!(
    CandidateHired:
    "applicationId", "openingId", "candidateId", "firstName", "email", "jobTitle"
);

/// A recruiter took a hire back, or HR declined it. Its seat is free.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HireRescinded {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,

    /// When it was decided, if this announces it again. Otherwise that is the envelope's `occurredAtUtc`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rescinded_at_utc: Option<DateTime<Utc>>,

    /// The candidate was erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

event!(HireRescinded: "applicationId", "openingId", "candidateId");

/// The company ended an application.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationRejected {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(ApplicationRejected: "applicationId", "openingId", "candidateId");

/// The candidate ended an application.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationWithdrawn {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(ApplicationWithdrawn: "applicationId", "openingId", "candidateId");

/// A rejected or withdrawn application is live again, at the stage that it had reached.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationReopened {
    pub application_id: Uuid,
    pub opening_id: Uuid,
    pub candidate_id: Uuid,
}

event!(ApplicationReopened: "applicationId", "openingId", "candidateId");

/// A candidate's personal data is erased, also from the events of their applications. Erase your own copy.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CandidateErased {
    pub candidate_id: Uuid,
    pub application_ids: Vec<Uuid>,

    /// Always true.
    pub erased: bool,
}

event!(CandidateErased: "candidateId");

/// How far the erasure of the candidate who became an erased employee has come. It replaces any earlier report.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasureReported {
    pub employee_id: Uuid,

    /// The candidate has a live application, and is erased when it ends.
    pub waits_for_application: bool,

    /// The consumers of the candidate's events, by name.
    #[schema(value_type = BTreeMap<String, String>)]
    pub consumers: BTreeMap<String, ProofStatus>,
}

event!(ErasureReported: "employeeId");

/// The placeholder for an erased candidate's address. It is unique, and can receive no mail.
pub fn erased_email(candidate_id: Uuid) -> String {
    format!("{candidate_id}@erased.invalid")
}

/// What an erasure leaves of the events of a candidate and their applications.
pub fn redaction(candidate_id: Uuid) -> Redaction {
    let ids = [
        "applicationId",
        "applicationIds",
        "openingId",
        "candidateId",
        "interviewId",
        "employeeId",
        "managerId",
    ];
    let terms = [
        "scheduledAt",
        "startDate",
        "expiresOn",
        "newEmployee",
        "deferMove",
    ];
    let instants = ["appliedAtUtc", "hiredAtUtc", "rescindedAtUtc"];
    let kept = ids.into_iter().chain(terms).chain(instants);

    // Consumers require these fields, so they get a placeholder and are not removed.
    Redaction::keeping(kept)
        .replacing("email", erased_email(candidate_id))
        .replacing("firstName", ERASED)
        .replacing("jobTitle", ERASED)
        .replacing("interviewer", ERASED)
        .replacing("recommendation", ERASED)
}

pub(crate) fn catalog() -> Vec<EventSpec> {
    vec![
        RECRUITMENT.publishes::<OpeningPublished>(&[]),
        RECRUITMENT.publishes::<OpeningClosed>(&[]),
        RECRUITMENT.publishes::<ApplicationSubmitted>(&[]),
        RECRUITMENT.publishes::<ApplicationScreened>(&[]),
        RECRUITMENT.publishes::<InterviewScheduled>(&[]),
        RECRUITMENT.publishes::<InterviewRescheduled>(&[]),
        RECRUITMENT.publishes::<InterviewCancelled>(&[]),
        RECRUITMENT.publishes::<InterviewCompleted>(&[]),
        RECRUITMENT.publishes::<OfferExtended>(&[]),
        RECRUITMENT.publishes::<OfferAccepted>(&[]),
        RECRUITMENT.publishes::<OfferDeclined>(&[]),
        RECRUITMENT.publishes::<CandidateHired>(&[EMPLOYEE.service]),
        RECRUITMENT.publishes::<HireRescinded>(&[EMPLOYEE.service]),
        RECRUITMENT.publishes::<ApplicationRejected>(&[]),
        RECRUITMENT.publishes::<ApplicationWithdrawn>(&[]),
        RECRUITMENT.publishes::<ApplicationReopened>(&[]),
        RECRUITMENT.publishes::<CandidateErased>(&[EMPLOYEE.service]),
        RECRUITMENT.publishes::<ErasureReported>(&[EMPLOYEE.service]),
    ]
}
