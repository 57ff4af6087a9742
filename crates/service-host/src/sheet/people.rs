//! Finding the person that a cell names.

use std::collections::HashMap;

use uuid::Uuid;

use crate::text;

/// A full name in the form in which it is compared.
pub fn name_key(first_name: &str, last_name: Option<&str>) -> String {
    text::key(
        &first_name
            .split_whitespace()
            .chain(last_name.unwrap_or_default().split_whitespace())
            .collect::<Vec<_>>()
            .join(" "),
    )
}

/// People by number, email and full name, each as its key.
#[derive(Default)]
pub struct Directory([HashMap<String, Vec<Uuid>>; 3]);

pub enum Found {
    One(Uuid),
    Nobody,
    Several,
}

impl Directory {
    pub fn add(&mut self, id: Uuid, number_key: Option<String>, email_key: Option<String>, name_key: Option<String>) {
        for (index, key) in self.0.iter_mut().zip([number_key, email_key, name_key]) {
            if let Some(ids) =
                key.map(|key| index.entry(key).or_default()).filter(|ids| ids.len() < 2 && !ids.contains(&id))
            {
                ids.push(id);
            }
        }
    }

    /// Takes the cell as a number, then as an email, then as a full name.
    pub fn find(&self, cell: &str) -> Found {
        let keys = [text::key(cell), text::key(cell), name_key(cell, None)];
        match self.0.iter().zip(&keys).find_map(|(index, key)| index.get(key)).map(Vec::as_slice) {
            None => Found::Nobody,
            Some([id]) => Found::One(*id),
            Some(_) => Found::Several,
        }
    }
}
