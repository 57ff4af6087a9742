//! Finding the person that a cell names.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use sea_orm::Condition;
use unit_of_work::{
    any_of,
    text::{self, name_key},
};
use uuid::Uuid;

use crate::{
    names,
    text::{is_placeholder, shown},
};

const NUMBER: usize = 0;
const EMAIL: usize = 1;
const NAME: usize = 2;
/// What stands before the `@` of an email.
const USERNAME: usize = 3;
/// No number, email or name is longer, in bytes.
const LONGEST: usize = 2000;

/// People by number, email, full name and username, each as its key.
pub struct Directory<Id = Uuid> {
    indexes: [HashMap<String, Vec<Id>>; 4],
    names: HashMap<Id, String>,
    /// If set, only the people with one of these keys are kept.
    wanted: Option<HashSet<String>>,
}

impl<Id> Default for Directory<Id> {
    fn default() -> Self {
        Self { indexes: Default::default(), names: HashMap::new(), wanted: None }
    }
}

pub enum Found<Id = Uuid> {
    One(Id),
    Nobody,
    Several,
}

/// Why a row's cells lead to no one person. The number is the place of the cell to blame.
pub enum Unclear {
    Nobody(usize),
    /// With what to tell the user.
    Ambiguous(usize, String),
}

impl<Id: Copy + Eq + Hash> Directory<Id> {
    /// For finding these cells and no others.
    pub fn for_cells<'a>(cells: impl IntoIterator<Item = &'a str>) -> Self {
        let cells: HashSet<&str> = cells.into_iter().filter(|cell| cell.len() <= LONGEST).collect();
        let parts = cells.into_iter().flat_map(|cell| parts(cell).into_iter().flatten().chain([cell]));
        Self { wanted: Some(parts.flat_map(keys).map(|(_, key)| key).collect()), ..Self::default() }
    }

    /// The rows that those cells may name, of a table with `number_key`, `email_key` and `name_key`.
    pub fn candidates(&self) -> Condition {
        let wanted = || self.wanted.iter().flatten().cloned();
        let usernames: Vec<String> = wanted().filter(|key| !key.contains(['@', ' '])).collect();
        Condition::any()
            .add(any_of("number_key", wanted()))
            .add(any_of("email_key", wanted().filter(|key| key.contains('@'))))
            .add(any_of("name_key", wanted()))
            .add_option((!usernames.is_empty()).then(|| any_of("split_part(email_key, '@', 1)", usernames)))
    }

    pub fn add(&mut self, id: Id, number_key: Option<String>, email_key: Option<String>, name_key: Option<String>) {
        // Digits are a number, whatever address begins with them.
        let username = email_key
            .as_deref()
            .and_then(|key| key.split('@').next())
            .filter(|name| name.contains(char::is_alphabetic));
        let (username, mut is_kept) = (username.map(String::from), false);
        for (index, key) in self.indexes.iter_mut().zip([number_key, email_key, name_key.clone(), username]) {
            if let Some(key) = key.filter(|key| self.wanted.as_ref().is_none_or(|wanted| wanted.contains(key))) {
                let ids = index.entry(key).or_default();
                ids.extend((ids.len() < 2 && !ids.contains(&id)).then_some(id));
                is_kept = true;
            }
        }
        if let Some(name) = name_key.filter(|_| is_kept) {
            self.names.entry(id).or_insert(name);
        }
    }

    /// Takes the cell as a number, an email, a full name or a username, and then as a name with one of those beside it.
    pub fn find(&self, cell: &str) -> Found<Id> {
        match (self.find_whole(cell), parts(cell)) {
            (Found::Nobody, Some([name, other])) => match (self.find_whole(name), self.find_whole(other)) {
                (Found::One(one), Found::One(another)) if one != another => Found::Several,
                (_, Found::One(id)) if self.could_be(id, name) => Found::One(id),
                // It may be a namesake, who is not known yet.
                _ if is_exact(other) => Found::Nobody,
                (by_name, _) => by_name,
            },
            (found, _) => found,
        }
    }

    fn find_whole(&self, cell: &str) -> Found<Id> {
        match keys(cell).into_iter().find_map(|(index, key)| self.indexes[index].get(&key)).map(Vec::as_slice) {
            None => Found::Nobody,
            Some([id]) => Found::One(*id),
            Some(_) => Found::Several,
        }
    }

    fn could_be(&self, id: Id, name: &str) -> bool {
        self.names.get(&id).is_some_and(|known| names::are_alike(known, name))
    }

    /// The one person whom a row's cells name, with the place of the first that does. The most exact cell comes first.
    pub fn agree_on(&self, cells: &[&str]) -> Result<Option<(usize, Id)>, Unclear> {
        let found = cells.iter().enumerate().map(|(place, cell)| (place, *cell, self.find(cell)));
        let found: Vec<_> =
            found.filter(|(_, cell, found)| !(matches!(found, Found::Nobody) && is_placeholder(cell))).collect();
        let person = found.iter().find_map(|(place, _, found)| match found {
            Found::One(id) => Some((*place, *id)),
            _ => None,
        });
        let (named_at, id) = match (found.first(), person) {
            (None, _) => return Ok(None),
            (Some((place, cell, Found::Nobody)), _) if is_exact(cell) || person.is_none() => {
                return Err(Unclear::Nobody(*place));
            }
            (Some((place, ..)), None) => {
                return Err(Unclear::Ambiguous(
                    *place,
                    "is the name of several people; use an email or a number".into(),
                ));
            }
            (_, Some(person)) => person,
        };
        let other = found.iter().find(|(_, cell, found)| match found {
            Found::One(other) => *other != id,
            // Another tool's usernames and numbers need not be known here, but a full name is somebody's.
            _ => !is_exact(cell) && cell.contains(' ') && !self.could_be(id, cell),
        });
        other.map_or(Ok(Some((named_at, id))), |(place, cell, _)| {
            let (cell, named) = (shown(cell), shown(cells[named_at]));
            let message =
                format!("is `{cell}`, but another column names someone else, `{named}`; make them agree, or empty one");
            Err(Unclear::Ambiguous(*place, message))
        })
    }
}

/// An email or a number.
fn is_exact(cell: &str) -> bool {
    cell.contains(|character: char| character == '@' || character.is_ascii_digit())
}

/// The name and the other part of `Ines Varga (101)` or `101 - Ines Varga`.
fn parts(cell: &str) -> Option<[&str; 2]> {
    let (one, other) = names::with_remark(cell).or_else(|| cell.split_once(" - "))?;
    Some(if is_exact(one) { [other, one] } else { [one, other] })
}

/// Where to look, in order.
fn keys(cell: &str) -> Vec<(usize, String)> {
    let key = text::key(cell.trim());
    let username = key.rsplit('\\').next().unwrap_or_default().to_owned();
    let turned = cell.rsplit_once(',').map(|(last, first)| (NAME, name_key(first, Some(last))));
    [(NUMBER, key.clone()), (EMAIL, key), (NAME, name_key(cell, None)), (USERNAME, username)]
        .into_iter()
        .chain(turned)
        .collect()
}
