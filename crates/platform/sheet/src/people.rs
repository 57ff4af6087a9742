//! Finding the person that a cell names.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use sea_orm::{Condition, EntityTrait};
use unit_of_work::{
    IdOf, TenantScope, any_of,
    text::{self, name_key},
};
use uuid::Uuid;

use crate::{
    fingerprint::Fingerprint,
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
/// The keys in one query. It holds several copies of them, and reads the whole table.
const QUERY_BYTES: usize = 2 * 1024 * 1024;
const BYTES_BESIDE_A_KEY: usize = 56;
/// Stored people who are read at once.
const PAGE: usize = 5000;

/// The people whom some cells may name, by number, email, full name and username.
pub struct Directory<Id = Uuid> {
    /// By the kind of key, and the key. `None` stands for several people.
    people: HashMap<Fingerprint, Option<Id>>,
    names: HashMap<Id, Box<str>>,
    /// Only the people with one of these keys are kept.
    wanted: Arc<HashSet<u64>>,
    /// The wanted keys that the database has not been asked for.
    unasked: Vec<String>,
    unasked_bytes: usize,
}

impl<Id> Default for Directory<Id> {
    fn default() -> Self {
        Self {
            people: HashMap::new(),
            names: HashMap::new(),
            wanted: Arc::default(),
            unasked: Vec::new(),
            unasked_bytes: 0,
        }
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
    /// Another cell names someone else. With what to tell the user.
    Contradicted(usize, String),
}

impl<K> Directory<IdOf<K>> {
    /// Adds the stored people whom the cells since the last call may name. The table has
    /// `number_key`, `email_key` and `name_key`.
    pub async fn look_up<E: EntityTrait>(
        &mut self,
        scope: &impl TenantScope,
        table: E,
    ) -> unit_of_work::Result<()> {
        if self.unasked.is_empty() {
            return Ok(());
        }
        let ids = scope
            .rows(table)
            .filter(self.take_candidates())
            .uuids()
            .await?;
        for ids in ids.chunks(PAGE) {
            let page = scope.rows(table).filter(any_of("id", ids.iter().copied()));
            let people: Vec<(Uuid, String, Option<String>, String)> = page
                .columns(&["id", "number_key", "email_key", "name_key"])
                .await?;
            for (id, number, email, name) in people {
                self.add(
                    IdOf::from_uuid(id),
                    Some(&number),
                    email.as_deref(),
                    Some(&name),
                );
            }
        }
        Ok(())
    }
}

impl<Id: Copy + Eq + Hash> Directory<Id> {
    /// Makes a cell one that can be found. Call it before the people are added.
    pub fn want(&mut self, cell: &str) {
        if cell.len() > LONGEST {
            return;
        }
        let wanted = Arc::make_mut(&mut self.wanted);
        for (_, key) in parts(cell)
            .into_iter()
            .flatten()
            .chain([cell])
            .flat_map(all_keys)
        {
            if wanted.insert(Fingerprint::short(&key)) {
                self.unasked_bytes += key.len() + BYTES_BESIDE_A_KEY;
                self.unasked.push(key);
            }
        }
    }

    /// Whether so many cells wait for [`look_up`](Directory::look_up) that no more should be added
    /// first.
    pub fn needs_look_up(&self) -> bool {
        self.unasked_bytes >= QUERY_BYTES
    }

    /// An empty directory for the same cells.
    pub fn for_same_cells<Other>(&self) -> Directory<Other> {
        Directory {
            wanted: Arc::clone(&self.wanted),
            ..Directory::default()
        }
    }

    fn take_candidates(&mut self) -> Condition {
        let keys = std::mem::take(&mut self.unasked);
        self.unasked_bytes = 0;
        let emails = keys.iter().filter(|key| key.contains('@')).cloned();
        let usernames: Vec<String> = keys
            .iter()
            .filter(|key| !key.contains(['@', ' ']))
            .cloned()
            .collect();
        Condition::any()
            .add(any_of("number_key", keys.iter().cloned()))
            .add(any_of("email_key", emails))
            .add(any_of("name_key", keys))
            .add_option(
                (!usernames.is_empty()).then(|| any_of("split_part(email_key, '@', 1)", usernames)),
            )
    }

    /// Someone who is added again keeps their earlier keys too, and has the later name.
    pub fn add(
        &mut self,
        id: Id,
        number_key: Option<&str>,
        email_key: Option<&str>,
        name_key: Option<&str>,
    ) {
        if self.wanted.is_empty() {
            return;
        }
        // Digits are a number, whatever address begins with them.
        let username = email_key
            .and_then(|key| key.split('@').next())
            .filter(|name| name.contains(char::is_alphabetic));
        let mut is_kept = false;
        for (kind, key) in [
            (NUMBER, number_key),
            (EMAIL, email_key),
            (NAME, name_key),
            (USERNAME, username),
        ] {
            if let Some(key) = key.filter(|key| self.wanted.contains(&Fingerprint::short(key))) {
                let person = self
                    .people
                    .entry(Fingerprint::of((kind, key)))
                    .or_insert(Some(id));
                if *person != Some(id) {
                    *person = None;
                }
                // Namesakes are never found by their name, so a common one costs nothing.
                is_kept |= person.is_some();
            }
        }
        if let Some(name) = name_key.filter(|_| is_kept) {
            self.names.insert(id, name.into());
        }
    }

    /// Takes the cell as a number, an email, a full name or a username, and then as a name with one
    /// of those beside it.
    pub fn find(&self, cell: &str) -> Found<Id> {
        match (self.find_whole(cell), parts(cell)) {
            (Found::Nobody, Some([name, other])) => {
                match (self.find_whole(name), self.find_whole(other)) {
                    (Found::One(one), Found::One(another)) if one != another => Found::Several,
                    (_, Found::One(id)) if self.could_be(id, name) => Found::One(id),
                    (_, Found::Several) if is_exact(other) => Found::Several,
                    // It may be a namesake, who is not known yet.
                    _ if is_exact(other) => Found::Nobody,
                    (by_name, _) => by_name,
                }
            }
            (found, _) => found,
        }
    }

    fn find_whole(&self, cell: &str) -> Found<Id> {
        let person_with = |key: (usize, String)| self.people.get(&Fingerprint::of(key)).copied();
        let people: HashSet<Option<Id>> = match keys(cell).into_iter().find_map(person_with) {
            Some(person) => return person.map_or(Found::Several, Found::One),
            None => turned_keys(cell)
                .into_iter()
                .filter_map(person_with)
                .collect(),
        };
        match Vec::from_iter(people)[..] {
            [] => Found::Nobody,
            [Some(id)] => Found::One(id),
            _ => Found::Several,
        }
    }

    fn could_be(&self, id: Id, name: &str) -> bool {
        self.names
            .get(&id)
            .is_some_and(|known| names::are_alike(known, name))
    }

    /// The one person whom a row's cells name, with the place of the first that does. The most
    /// exact cell comes first.
    pub fn agree_on(&self, cells: &[&str]) -> Result<Option<(usize, Id)>, Unclear> {
        let found = cells
            .iter()
            .enumerate()
            .map(|(place, cell)| (place, *cell, self.find(cell)));
        let found: Vec<_> = found
            .filter(|(_, cell, found)| !(matches!(found, Found::Nobody) && is_placeholder(cell)))
            .collect();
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
                    "fits several people; use an email or a number that only one of them has"
                        .into(),
                ));
            }
            (_, Some(person)) => person,
        };
        let other = found.iter().find(|(_, cell, found)| match found {
            Found::One(other) => *other != id,
            // Another tool's usernames and numbers need not be known here, but a full name is
            // somebody's.
            _ => !is_exact(cell) && cell.contains(' ') && !self.could_be(id, cell),
        });
        other.map_or(Ok(Some((named_at, id))), |(place, cell, _)| {
            let cell = shown(cell);
let named = shown(cells[named_at]);
            let message =
                format!("is `{cell}`, but another column names someone else, `{named}`; make them agree, or empty one");
            Err(Unclear::Contradicted(*place, message))
        })
    }
}

/// The part of a cell that may be a number or an email.
pub fn exact_part(cell: &str) -> &str {
    parts(cell).map_or(cell, |[_, other]| other).trim()
}

/// An email or a number.
fn is_exact(cell: &str) -> bool {
    cell.contains(|character: char| character == '@' || character.is_ascii_digit())
}

/// The name and the other part of `Ines Varga (101)` or `101 - Ines Varga`.
fn parts(cell: &str) -> Option<[&str; 2]> {
    let (one, other) = names::with_remark(cell).or_else(|| cell.split_once(" - "))?;
    Some(if is_exact(one) {
        [other, one]
    } else {
        [one, other]
    })
}

/// Where to look, in order.
fn keys(cell: &str) -> Vec<(usize, String)> {
    let key = text::key(cell.trim());
    let username = key.rsplit('\\').next().unwrap_or_default().to_owned();
    let turned = cell
        .rsplit_once(',')
        .map(|(last, first)| (NAME, name_key(first, Some(last))));
    // A program that holds a column with blanks as decimals writes 104 as `104.0`.
    let whole_number = key
        .strip_suffix(".0")
        .map(|digits| (NUMBER, digits.to_owned()));
    [
        (NUMBER, key.clone()),
        (EMAIL, key),
        (NAME, name_key(cell, None)),
        (USERNAME, username),
    ]
    .into_iter()
    .chain(turned)
    .chain(whole_number)
    .collect()
}

/// Where else to look, if the family name comes first with no comma after it.
fn turned_keys(cell: &str) -> Vec<(usize, String)> {
    if is_exact(cell) {
        return Vec::new();
    }
    names::turned(cell)
        .iter()
        .map(|name| (NAME, name_key(name, None)))
        .collect()
}

fn all_keys(cell: &str) -> Vec<(usize, String)> {
    [keys(cell), turned_keys(cell)].concat()
}
