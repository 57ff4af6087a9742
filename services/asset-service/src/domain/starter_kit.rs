//! What each of a tenant's joiners is ordered.

use std::collections::HashSet;

use unit_of_work::{Aggregate, Announcement, Tenant, text};
use uuid::Uuid;

use super::{StarterKit, StarterKitId};

#[derive(Debug)]
pub enum Change {
    Replaced,
}

impl StarterKit {
    /// The kit of a tenant that has stored none. It is at version 0.
    pub fn standard(tenant: Tenant) -> Self {
        let id = Uuid::new_v5(
            &Uuid::NAMESPACE_OID,
            format!("starter kit {}", tenant.0).as_bytes(),
        );
        Self {
            id: StarterKitId::from_uuid(id),
            categories: vec!["Laptop".to_owned()],
            ..Self::default()
        }
    }

    /// A category counts once, whatever its letter case.
    pub fn replace(&mut self, mut categories: Vec<String>) -> Change {
        let mut seen = HashSet::new();
        categories.retain(|category| seen.insert(text::key(category)));
        self.categories = categories;
        Change::Replaced
    }
}

impl Aggregate for StarterKit {
    const KIND: &'static str = "starter kit";
    type Change = Change;

    fn announcement(&self, _: &Change) -> Option<Announcement> {
        None
    }
}
