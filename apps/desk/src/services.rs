//! The services that the desk calls.

use std::fmt;

use client::Service;
use url::Url;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ServiceKind {
    Employee,
    Recruitment,
    Asset,
    Integration,
}

impl ServiceKind {
    pub const ALL: [Self; 4] = [
        Self::Employee,
        Self::Recruitment,
        Self::Asset,
        Self::Integration,
    ];

    /// What the service stores, in a user's words.
    pub fn subjects(self) -> &'static str {
        match self {
            Self::Employee => "people’s names and jobs",
            Self::Recruitment => "openings, candidates and interviews",
            Self::Asset => "equipment and requests",
            Self::Integration => "webhooks",
        }
    }
}

impl fmt::Display for ServiceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Employee => "employee",
            Self::Recruitment => "recruitment",
            Self::Asset => "asset",
            Self::Integration => "integration",
        })
    }
}

/// A client for each service that the installation has, in the order of [`ServiceKind::ALL`]. Only
/// the last one is optional.
pub struct Services(Vec<Service>);

impl Services {
    /// `urls` are in the order of [`ServiceKind::ALL`].
    pub fn new(urls: Vec<Url>, http: &reqwest::Client) -> Self {
        let clients = ServiceKind::ALL
            .into_iter()
            .zip(urls)
            .map(|(kind, url)| Service::new(format!("{kind}-service"), url, http.clone()))
            .collect();
        Self(clients)
    }

    /// Clients that send this bearer token.
    pub fn with_token(&self, token: Option<&str>) -> Vec<Service> {
        self.0
            .iter()
            .map(|service| Service {
                token: token.map(String::from),
                ..service.clone()
            })
            .collect()
    }
}
