//! How this database stands with the producers.

use chrono::{DateTime, Utc};
use shared_kernel::postgres::witnesses::ProducerLink;

pub struct Links {
    /// The producers that have met this database.
    pub producers: Vec<ProducerLink>,

    /// It only grows, unless the database goes back.
    pub newest_token: DateTime<Utc>,

    /// The producers that have yet to send again what a restore took, or whose events have become
    /// dead letters since.
    pub resending: Vec<String>,
}

impl Links {
    pub fn new(mut links: Vec<ProducerLink>) -> Self {
        let tokens = links.iter().map(|link| link.token);
        let newest_token = tokens.max().unwrap_or_default();
        let resending = links
            .iter()
            .filter(|link| link.is_resending)
            .map(|link| link.producer.clone())
            .collect();

        links.retain(|link| link.has_met);
        Self {
            producers: links,
            newest_token,
            resending,
        }
    }

    /// The producers that have echoed no later token.
    pub fn not_heard_since(&self, token: DateTime<Utc>) -> impl Iterator<Item = &ProducerLink> {
        self.producers
            .iter()
            .filter(move |link| link.heard_at <= Some(token))
    }
}
