//! One request of one user.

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
    outcome::Stop,
    rights::Right,
    sign_in::Session,
    state::Desk,
    trouble::{Source, Trouble},
};

#[derive(Clone)]
pub struct Visit {
    /// There is none in `open` mode.
    pub session: Option<Arc<Session>>,
    pub services: Arc<[Service]>,
    pub zone: Tz,
    /// The one that the user has chosen to look at.
    pub chosen_company: Company,
    /// The one that this request's calls are about.
    pub company: Company,
    /// A service that has failed this request is not waited for again.
    down: Arc<[AtomicBool; Source::ALL.len()]>,
}

impl Visit {
    pub fn new(desk: &Desk, session: Option<Session>, chosen_company: Company) -> Self {
        let services = desk
            .services(session.as_ref().and_then(Session::token))
            .into();
        Self {
            session: session.map(Arc::new),
            services,
            zone: desk.zone,
            chosen_company,
            company: Company::Own,
            down: Arc::default(),
        }
    }

    /// The same visit, with its calls about this company.
    pub fn at(&self, company: Company) -> Self {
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

    pub fn may(&self, right: Right) -> bool {
        let roles = self
            .session
            .as_ref()
            .and_then(|session| session.roles.as_ref());
        roles.is_none_or(|roles| {
            roles
                .iter()
                .any(|role| right.roles().contains(&role.as_str()))
        })
    }

    pub fn require(&self, right: Right) -> Result<(), Trouble> {
        self.may(right).then_some(()).ok_or(Trouble::Lacks(right))
    }

    /// For a part of a page that not every role sees.
    pub async fn when<T>(&self, right: Right, part: impl Future<Output = T>) -> Option<T> {
        if self.may(right) {
            Some(part.await)
        } else {
            None
        }
    }

    pub fn has(&self, source: Source) -> bool {
        self.services.len() > source as usize
    }

    pub fn api(&self, source: Source) -> Api<'_> {
        Api {
            source,
            service: self.services.get(source as usize),
            is_down: &self.down[source as usize],
        }
    }

    pub fn employees(&self) -> Api<'_> {
        self.api(Source::Employee)
    }

    pub fn recruitment(&self) -> Api<'_> {
        self.api(Source::Recruitment)
    }

    pub fn assets(&self) -> Api<'_> {
        self.api(Source::Asset)
    }

    pub fn silent_sources(&self) -> impl Iterator<Item = Source> {
        Source::ALL
            .into_iter()
            .filter(|source| self.down[*source as usize].load(Ordering::Relaxed))
    }

    pub fn day_of(&self, instant: DateTime<Utc>) -> NaiveDate {
        instant.with_timezone(&self.zone).date_naive()
    }

    pub fn today(&self) -> NaiveDate {
        self.day_of(Utc::now())
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Stop;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Stop> {
        Ok(parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(Trouble::not_found)?)
    }
}
