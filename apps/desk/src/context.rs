//! The user of one request, and the services as that user may call them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{extract::FromRequestParts, http::request::Parts};
use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;
use client::Service;

use crate::{
    api::Api,
    company::Company,
    error::PageError,
    input::{RequestInput, extension},
    permission::Permission,
    response::EarlyResponse,
    services::ServiceKind,
    sign_in::Session,
    state::AppState,
};

#[derive(Clone)]
pub struct RequestContext {
    /// `None` in `open` mode.
    pub session: Option<Arc<Session>>,

    pub services: Arc<[Service]>,
    pub zone: Tz,

    /// The company that the user has chosen to look at.
    pub chosen_company: Company,

    /// The company that this request's calls are about.
    pub company: Company,

    /// For each service, whether it has failed to answer during this request.
    down: Arc<[AtomicBool; ServiceKind::ALL.len()]>,
}

impl RequestContext {
    pub fn new(app: &AppState, session: Option<Session>, chosen_company: Company) -> Self {
        let token = session.as_ref().and_then(Session::token);
        let services = app.services.with_token(token).into();
        Self {
            session: session.map(Arc::new),
            services,
            zone: app.zone,
            chosen_company,
            company: Company::Own,
            down: Arc::default(),
        }
    }

    /// The same context, with its calls about this company.
    pub fn for_company(&self, company: Company) -> Self {
        let is_sample = company == Company::Sample;
        let services = self
            .services
            .iter()
            .map(|service| Service {
                is_sample,
                ..service.clone()
            })
            .collect();

        Self {
            services,
            company,
            ..self.clone()
        }
    }

    pub fn may(&self, permission: Permission) -> bool {
        let roles = self
            .session
            .as_ref()
            .and_then(|session| session.roles.as_ref());
        match roles {
            Some(roles) => roles.iter().any(|role| permission.is_granted_by(role)),
            // In `open` mode everyone has every role.
            None => true,
        }
    }

    pub fn require(&self, permission: Permission) -> Result<(), PageError> {
        if self.may(permission) {
            Ok(())
        } else {
            Err(PageError::MissingPermission(permission))
        }
    }

    /// Runs the future for a part of a page that not every role sees.
    pub async fn if_permitted<T>(
        &self,
        permission: Permission,
        part: impl Future<Output = T>,
    ) -> Option<T> {
        if self.may(permission) {
            Some(part.await)
        } else {
            None
        }
    }

    pub fn has_service(&self, kind: ServiceKind) -> bool {
        self.services.len() > kind as usize
    }

    pub fn api(&self, kind: ServiceKind) -> Api<'_> {
        Api {
            kind,
            service: self.services.get(kind as usize),
            is_down: &self.down[kind as usize],
        }
    }

    pub fn employees(&self) -> Api<'_> {
        self.api(ServiceKind::Employee)
    }

    pub fn recruitment(&self) -> Api<'_> {
        self.api(ServiceKind::Recruitment)
    }

    pub fn assets(&self) -> Api<'_> {
        self.api(ServiceKind::Asset)
    }

    pub fn integration(&self) -> Api<'_> {
        self.api(ServiceKind::Integration)
    }

    /// The services that have failed to answer during this request.
    pub fn unavailable_services(&self) -> impl Iterator<Item = ServiceKind> {
        ServiceKind::ALL
            .into_iter()
            .filter(|kind| self.down[*kind as usize].load(Ordering::Relaxed))
    }

    pub fn local_date(&self, instant: DateTime<Utc>) -> NaiveDate {
        instant.with_timezone(&self.zone).date_naive()
    }

    pub fn today(&self) -> NaiveDate {
        self.local_date(Utc::now())
    }
}

impl<S: Sync> FromRequestParts<S> for RequestContext {
    type Rejection = EarlyResponse;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, EarlyResponse> {
        extension(parts)
    }
}

/// What the layout and the error pages know of a request that was let in.
#[derive(Clone)]
pub struct PageRequest {
    pub context: RequestContext,
    pub input: RequestInput,
}
