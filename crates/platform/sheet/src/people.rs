//! Finds the person whom a cell names.
//!
//! A cell may hold a number, an email, a full name or a username, or two of those, as
//! `Ines Varga (101)` does. A tenant may have more people than fit in memory, so a [`Directory`]
//! holds only those whom the file may mean. It is used in three steps:
//!
//! 1. [`want`](Directory::want) takes each cell, and notes the keys that it could be.
//! 2. [`look_up`](Directory::look_up) adds the stored people who have those keys, and
//!    [`add`](Directory::add) adds those whom the file itself brings.
//! 3. [`find`](Directory::find) answers for a cell.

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

#[derive(Clone, Copy, Hash)]
enum KeyKind {
    Number,
    Email,
    Name,

    /// What stands before the `@` of an email.
    Username,
}

/// One way to read a cell.
type Key = (KeyKind, String);
/// No number, email or name is longer.
const MAX_CELL_BYTES: usize = 2000;

/// The size of the keys in one query. A query holds several copies of its keys, but it also reads
/// the whole table, so there should be few.
const MAX_QUERY_BYTES: usize = 2 * 1024 * 1024;
const KEY_OVERHEAD_BYTES: usize = 56;

/// Stored people who are read at once.
const PAGE_SIZE: usize = 5000;

/// The people whom some cells may name, by number, email, full name and username.
pub struct Directory<Id = Uuid> {
    /// By the kind of key, and the key. `None` stands for several people.
    people: HashMap<Fingerprint, Option<Id>>,

    names: HashMap<Id, Box<str>>,

    /// Only the people with one of these keys are kept.
    wanted: Arc<HashSet<u64>>,

    /// The wanted keys that the database has not been asked for.
    pending: Vec<String>,

    pending_bytes: usize,
}

impl<Id> Default for Directory<Id> {
    fn default() -> Self {
        Self {
            people: HashMap::new(),
            names: HashMap::new(),
            wanted: Arc::default(),
            pending: Vec::new(),
            pending_bytes: 0,
        }
    }
}

pub enum Found<Id = Uuid> {
    One(Id),
    Nobody,
    Several,
}

/// Why a row's cells lead to no one person. The number is the index of the cell to blame.
pub enum MatchError {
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
        if self.pending.is_empty() {
            return Ok(());
        }

        let ids = scope
            .rows(table)
            .filter(self.take_candidates())
            .uuids()
            .await?;
        for ids in ids.chunks(PAGE_SIZE) {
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
        if cell.len() > MAX_CELL_BYTES {
            return;
        }

        let parts = two_parts(cell)
            .into_iter()
            .flat_map(|parts| [parts.name, parts.other]);
        let wanted = Arc::make_mut(&mut self.wanted);
        for (_, key) in parts.chain([cell]).flat_map(all_keys) {
            if wanted.insert(Fingerprint::short(&key)) {
                self.pending_bytes += key.len() + KEY_OVERHEAD_BYTES;
                self.pending.push(key);
            }
        }
    }

    /// Whether so many cells wait for [`look_up`](Directory::look_up) that no more should be added
    /// first.
    pub fn needs_look_up(&self) -> bool {
        self.pending_bytes >= MAX_QUERY_BYTES
    }

    /// An empty directory for the same cells.
    pub fn for_same_cells<Other>(&self) -> Directory<Other> {
        Directory {
            wanted: Arc::clone(&self.wanted),
            ..Directory::default()
        }
    }

    /// The condition for the people who have one of the pending keys.
    fn take_candidates(&mut self) -> Condition {
        let keys = std::mem::take(&mut self.pending);
        self.pending_bytes = 0;
        let emails = keys.iter().filter(|key| key.contains('@')).cloned();
        let usernames: Vec<String> = keys
            .iter()
            .filter(|key| !key.contains(['@', ' ']))
            .cloned()
            .collect();

        let condition = Condition::any()
            .add(any_of("number_key", keys.iter().cloned()))
            .add(any_of("email_key", emails))
            .add(any_of("name_key", keys));
        if usernames.is_empty() {
            return condition;
        }
        condition.add(any_of("split_part(email_key, '@', 1)", usernames))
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
        let keys = [
            (KeyKind::Number, number_key),
            (KeyKind::Email, email_key),
            (KeyKind::Name, name_key),
            (KeyKind::Username, username),
        ];

        let mut can_be_found = false;
        for (kind, key) in keys {
            if let Some(key) = key
                && self.wanted.contains(&Fingerprint::short(key))
            {
                let person = self
                    .people
                    .entry(Fingerprint::of((kind, key)))
                    .or_insert(Some(id));
                if *person == Some(id) {
                    can_be_found = true;
                } else {
                    *person = None;
                }
            }
        }

        // Namesakes are never found by their name, so a common one costs no memory.
        if can_be_found && let Some(name) = name_key {
            self.names.insert(id, name.into());
        }
    }

    /// Takes the cell as a number, an email, a full name or a username, and then as a name with one
    /// of those beside it.
    pub fn find(&self, cell: &str) -> Found<Id> {
        let found = self.find_whole(cell);
        if !matches!(found, Found::Nobody) {
            return found;
        }
        let Some(TwoParts { name, other }) = two_parts(cell) else {
            return Found::Nobody;
        };

        match (self.find_whole(name), self.find_whole(other)) {
            (Found::One(one), Found::One(another)) if one != another => Found::Several,
            (_, Found::One(id)) if self.could_be(id, name) => Found::One(id),
            (_, Found::Several) if is_exact(other) => Found::Several,
            // It may be a namesake, who is not known yet.
            _ if is_exact(other) => Found::Nobody,
            (by_name, _) => by_name,
        }
    }

    fn find_whole(&self, cell: &str) -> Found<Id> {
        let person_with = |key: Key| self.people.get(&Fingerprint::of(key)).copied();
        if let Some(person) = keys(cell).into_iter().find_map(person_with) {
            return person.map_or(Found::Several, Found::One);
        }

        // The rotations of a name have no rank, so all that fit must be one person.
        let mut people = rotated_keys(cell).into_iter().filter_map(person_with);
        match people.next() {
            None => Found::Nobody,
            Some(Some(id)) if people.all(|other| other == Some(id)) => Found::One(id),
            Some(_) => Found::Several,
        }
    }

    fn could_be(&self, id: Id, name: &str) -> bool {
        self.names
            .get(&id)
            .is_some_and(|known| names::are_alike(known, name))
    }

    /// The one person whom a row's cells name, with the index of the first cell that does. The most
    /// exact cell must come first.
    pub fn agree_on(&self, cells: &[&str]) -> Result<Option<(usize, Id)>, MatchError> {
        let mut matches = Vec::new();
        for (index, &cell) in cells.iter().enumerate() {
            let found = self.find(cell);
            let names_no_one = matches!(found, Found::Nobody) && is_placeholder(cell);
            if !names_no_one {
                matches.push(CellMatch { index, cell, found });
            }
        }
        let Some(first) = matches.first() else {
            return Ok(None);
        };

        let person = matches.iter().find_map(|candidate| match candidate.found {
            Found::One(id) => Some((candidate.index, id)),
            _ => None,
        });
        if matches!(first.found, Found::Nobody) && (is_exact(first.cell) || person.is_none()) {
            return Err(MatchError::Nobody(first.index));
        }
        let Some((index, id)) = person else {
            let message = "fits several people; use an email or a number that only one of them has";
            return Err(MatchError::Ambiguous(first.index, message.into()));
        };

        if let Some(other) = matches.iter().find(|other| self.contradicts(other, id)) {
            let message = format!(
                "is `{}`, but another column names someone else, `{}`; \
                 make them agree, or empty one",
                shown(other.cell),
                shown(cells[index])
            );
            return Err(MatchError::Contradicted(other.index, message));
        }
        Ok(Some((index, id)))
    }

    fn contradicts(&self, other: &CellMatch<'_, Id>, id: Id) -> bool {
        match other.found {
            Found::One(other_id) => other_id != id,
            // Another tool's usernames and numbers need not be known here, but a full name is
            // somebody's.
            _ => {
                let is_full_name = !is_exact(other.cell) && other.cell.contains(' ');
                is_full_name && !self.could_be(id, other.cell)
            }
        }
    }
}

/// One of a row's cells, and whom it names.
struct CellMatch<'a, Id> {
    index: usize,
    cell: &'a str,
    found: Found<Id>,
}

/// The part of a cell that may be a number or an email.
pub fn exact_part(cell: &str) -> &str {
    two_parts(cell).map_or(cell, |parts| parts.other).trim()
}

/// Whether it is an email or a number.
fn is_exact(cell: &str) -> bool {
    cell.contains(|character: char| character == '@' || character.is_ascii_digit())
}

/// A cell such as `Ines Varga (101)` or `101 - Ines Varga`.
struct TwoParts<'a> {
    name: &'a str,
    other: &'a str,
}

fn two_parts(cell: &str) -> Option<TwoParts<'_>> {
    let (left, right) = names::with_remark(cell).or_else(|| cell.split_once(" - "))?;
    if is_exact(left) {
        Some(TwoParts {
            name: right,
            other: left,
        })
    } else {
        Some(TwoParts {
            name: left,
            other: right,
        })
    }
}

/// The keys that a cell may be, in the order in which they are tried.
fn keys(cell: &str) -> Vec<Key> {
    let key = text::key(cell.trim());
    // Windows writes a username as `DOMAIN\name`.
    let username = key.rsplit('\\').next().unwrap_or_default().to_owned();
    let from_last_comma_first = cell
        .rsplit_once(',')
        .map(|(last, first)| (KeyKind::Name, name_key(first, Some(last))));
    // A program that holds a column with blanks as decimals writes 104 as `104.0`.
    let whole_number = key
        .strip_suffix(".0")
        .map(|digits| (KeyKind::Number, digits.to_owned()));

    let mut keys = vec![
        (KeyKind::Number, key.clone()),
        (KeyKind::Email, key),
        (KeyKind::Name, name_key(cell, None)),
        (KeyKind::Username, username),
    ];
    keys.extend(from_last_comma_first);
    keys.extend(whole_number);
    keys
}

/// The keys that a cell may be if the family name comes first, with no comma after it.
fn rotated_keys(cell: &str) -> Vec<Key> {
    if is_exact(cell) {
        return Vec::new();
    }
    names::rotations(cell)
        .iter()
        .map(|name| (KeyKind::Name, name_key(name, None)))
        .collect()
}

fn all_keys(cell: &str) -> Vec<Key> {
    [keys(cell), rotated_keys(cell)].concat()
}
