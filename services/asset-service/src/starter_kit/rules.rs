//! The standard kit, and replacing it.

use std::collections::HashSet;

use unit_of_work::{Aggregate, Announcement, Cleanable, Tenant, stored_text::clean_required, text};
use uuid::Uuid;

use super::model::{StarterKit, StarterKitId};

/// A change is stored in the history under its variant's name.
#[derive(Debug)]
pub enum KitChange {
    Replaced,
}

impl StarterKit {
    /// The kit of a tenant that has stored none. It is at version 0.
    pub fn standard(tenant: Tenant) -> Self {
        let name = format!("starter kit {}", tenant.0);
        let id = Uuid::new_v5(&Uuid::NAMESPACE_OID, name.as_bytes());
        Self {
            id: StarterKitId::from_uuid(id),
            categories: vec!["Laptop".to_owned()],
            ..Self::default()
        }
    }

    /// A category counts once, whatever its letter case.
    pub fn replace(&mut self, categories: Vec<String>) -> KitChange {
        self.categories.clear();

        let mut seen = HashSet::new();
        for category in categories {
            let is_new = seen.insert(text::key(&category));
            if is_new {
                self.categories.push(category);
            }
        }
        KitChange::Replaced
    }
}

impl Aggregate for StarterKit {
    const KIND: &'static str = "starter kit";
    type Change = KitChange;

    fn announcement(&self, _: &KitChange) -> Option<Announcement> {
        None
    }
}

impl Cleanable for StarterKit {
    fn clean_texts(&mut self) {
        let mut categories = self.categories.clone();
        for category in &mut categories {
            clean_required(category);
        }
        self.replace(categories);
    }
}
