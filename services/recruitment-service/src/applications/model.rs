//! The `applications` table.
//!
//! The interviews, the offer and the terms of the hire are stored as JSON in the row. So the serde
//! names of those types are a stored format, and a new field in one needs a default.

use api_types::recruitment::{self as api, Money};
use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{FromJsonQueryResult, entity::prelude::*};
use serde::{Deserialize, Serialize};
use unit_of_work::{IdColumn, IdOf};

use crate::{
    candidates::model::{Candidate, CandidateId},
    openings::model::{Opening, OpeningId},
};

pub type Application = Model;
pub type ApplicationId = IdOf<Model>;
pub type InterviewId = IdOf<Interview>;
pub type EmployeeId = IdOf<Employee>;

pub const OPENING: IdColumn<Column, Opening> = IdColumn::new(Column::OpeningId);
pub const CANDIDATE: IdColumn<Column, Candidate> = IdColumn::new(Column::CandidateId);
pub const EMPLOYEE: IdColumn<Column, Employee> = IdColumn::new(Column::EmployeeId);

/// Stands for a record of the employee service, so that its id has a type.
pub enum Employee {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, DeriveActiveEnum)]
#[sea_orm(rs_type = "String", db_type = "Text", rename_all = "PascalCase")]
pub enum ApplicationStatus {
    #[default]
    Applied,
    Screening,
    Interviewing,
    Offered,
    OfferAccepted,
    Hired,
    Rejected,
    Withdrawn,
}

/// [`api::Application`] describes the fields that users see.
#[derive(Clone, Debug, Default, PartialEq, DeriveEntityModel, Serialize)]
#[sea_orm(table_name = "applications")]
#[serde(into = "api::Application")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ApplicationId,
    pub tenant_id: i64,
    pub version: i64,
    pub opening_id: OpeningId,
    pub candidate_id: CandidateId,
    pub status: ApplicationStatus,

    #[sea_orm(column_type = "JsonBinary")]
    pub interviews: Interviews,

    #[sea_orm(column_type = "JsonBinary")]
    pub offer: Option<Offer>,

    /// It stays when the hire is rescinded, which tells that from any other withdrawal.
    #[sea_orm(column_type = "JsonBinary")]
    pub hire: Option<HireTerms>,

    /// When it was last hired. The employee service's answers name the hire by it.
    pub hired_at_utc: Option<DateTime<Utc>>,

    pub awaits_hr: bool,
    pub declined_by_hr: bool,
    pub never_started: bool,

    /// Whether it is Hired, and yet its opening does not count it.
    pub is_seat_freed: bool,

    /// The earliest employment whose state has named this application.
    pub first_employment: Option<i32>,

    pub reason: Option<String>,
    pub employee_id: Option<EmployeeId>,
    pub erased: bool,
    pub created_at_utc: DateTime<Utc>,
    pub updated_at_utc: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interview {
    pub id: InterviewId,
    pub scheduled_at: DateTime<Utc>,
    pub interviewer: String,

    /// Set once the interview is completed.
    pub recommendation: Option<String>,

    pub notes: Option<String>,

    #[serde(default)]
    pub cancelled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
pub struct Interviews(pub Vec<Interview>);

#[derive(Clone, Debug, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub start_date: NaiveDate,
    pub salary: Option<Money>,
    pub expires_on: Option<NaiveDate>,
}

/// What the recruiter said when hiring.
#[derive(Clone, Debug, Default, PartialEq, FromJsonQueryResult, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HireTerms {
    pub start_date: Option<NaiveDate>,
    pub manager_id: Option<EmployeeId>,
    pub new_employee: bool,
    pub defer_move: bool,
}

impl From<Application> for api::Application {
    fn from(application: Application) -> Self {
        Self {
            id: application.id.uuid(),
            version: application.version,
            opening_id: application.opening_id.uuid(),
            candidate_id: application.candidate_id.uuid(),
            status: application.status.into(),
            interviews: application.interviews.into(),
            offer: application.offer.map(Into::into),
            hire: application.hire.map(Into::into),
            awaits_hr: application.awaits_hr,
            declined_by_hr: application.declined_by_hr,
            never_started: application.never_started,
            reason: application.reason,
            employee_id: application.employee_id.map(EmployeeId::uuid),
            erased: application.erased,
            created_at_utc: application.created_at_utc,
            updated_at_utc: application.updated_at_utc,
        }
    }
}

impl From<Interviews> for api::Interviews {
    fn from(interviews: Interviews) -> Self {
        Self(interviews.0.into_iter().map(Into::into).collect())
    }
}

impl From<Interview> for api::Interview {
    fn from(interview: Interview) -> Self {
        Self {
            id: interview.id.uuid(),
            scheduled_at: interview.scheduled_at,
            interviewer: interview.interviewer,
            recommendation: interview.recommendation,
            notes: interview.notes,
            cancelled: interview.cancelled,
        }
    }
}

impl From<Offer> for api::Offer {
    fn from(offer: Offer) -> Self {
        Self {
            start_date: offer.start_date,
            salary: offer.salary,
            expires_on: offer.expires_on,
        }
    }
}

impl From<HireTerms> for api::HireTerms {
    fn from(terms: HireTerms) -> Self {
        Self {
            start_date: terms.start_date,
            manager_id: terms.manager_id.map(EmployeeId::uuid),
            new_employee: terms.new_employee,
            defer_move: terms.defer_move,
        }
    }
}

impl From<ApplicationStatus> for api::ApplicationStatus {
    fn from(status: ApplicationStatus) -> Self {
        match status {
            ApplicationStatus::Applied => Self::Applied,
            ApplicationStatus::Screening => Self::Screening,
            ApplicationStatus::Interviewing => Self::Interviewing,
            ApplicationStatus::Offered => Self::Offered,
            ApplicationStatus::OfferAccepted => Self::OfferAccepted,
            ApplicationStatus::Hired => Self::Hired,
            ApplicationStatus::Rejected => Self::Rejected,
            ApplicationStatus::Withdrawn => Self::Withdrawn,
        }
    }
}

impl From<api::ApplicationStatus> for ApplicationStatus {
    fn from(status: api::ApplicationStatus) -> Self {
        match status {
            api::ApplicationStatus::Applied => Self::Applied,
            api::ApplicationStatus::Screening => Self::Screening,
            api::ApplicationStatus::Interviewing => Self::Interviewing,
            api::ApplicationStatus::Offered => Self::Offered,
            api::ApplicationStatus::OfferAccepted => Self::OfferAccepted,
            api::ApplicationStatus::Hired => Self::Hired,
            api::ApplicationStatus::Rejected => Self::Rejected,
            api::ApplicationStatus::Withdrawn => Self::Withdrawn,
        }
    }
}
