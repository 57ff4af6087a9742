//! Finding the person that a cell names.

use std::collections::HashMap;

use unit_of_work::text::{self, name_key};
use uuid::Uuid;

/// People by number, email and full name, each as its key.
pub struct Directory<Id = Uuid>([HashMap<String, Vec<Id>>; 3]);

impl<Id> Default for Directory<Id> {
    fn default() -> Self {
        Self(Default::default())
    }
}

pub enum Found<Id = Uuid> {
    One(Id),
    Nobody,
    Several,
}

impl<Id: Copy + PartialEq> Directory<Id> {
    pub fn add(&mut self, id: Id, number_key: Option<String>, email_key: Option<String>, name_key: Option<String>) {
        for (index, key) in self.0.iter_mut().zip([number_key, email_key, name_key]) {
            if let Some(ids) =
                key.map(|key| index.entry(key).or_default()).filter(|ids| ids.len() < 2 && !ids.contains(&id))
            {
                ids.push(id);
            }
        }
    }

    /// Takes the cell as a number, then as an email, then as a full name.
    pub fn find(&self, cell: &str) -> Found<Id> {
        let keys = [text::key(cell), text::key(cell), name_key(cell, None)];
        match self.0.iter().zip(&keys).find_map(|(index, key)| index.get(key)).map(Vec::as_slice) {
            None => Found::Nobody,
            Some([id]) => Found::One(*id),
            Some(_) => Found::Several,
        }
    }
}
