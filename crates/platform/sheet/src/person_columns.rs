//! The columns that name one person in each row, such as a manager or a holder.
//!
//! A file often has several, as `Manager ID` and `Manager Email`, and the ids may be another
//! tool's. Then most rows would each get the error that their manager is unknown. So after a cell
//! has failed, [`PersonColumns::mismatch`] counts for each such column how many of its cells match
//! an employee, and gives one error that names the column which works.

use std::collections::{BTreeMap, BTreeSet};

use api_types::common::FieldError;
use sea_orm::EntityTrait;
use unit_of_work::{IdOf, Result, TenantScope};

use crate::{
    cells::Cells,
    header::Header,
    people::{Directory, Found},
    table::Table,
    text::{is_placeholder, plain, shown},
};

/// How many of the columns that are not read are tried.
const MAX_CANDIDATES: usize = 8;

/// The advice lists the better column's cells that name nobody, if there are at most this many.
const MAX_UNMATCHED: usize = 5;

/// Fewer cells that match nobody may be slips, and say nothing about their column.
const MIN_CELLS: usize = 3;

/// What files put above the person at the top.
const GOVERNING_BODIES: [&str; 6] = [
    "board",
    "theboard",
    "boardofdirectors",
    "shareholders",
    "vorstand",
    "aufsichtsrat",
];

/// How a kind of file names a manager or a holder.
pub struct PersonColumns {
    /// As `map` has it.
    pub name: &'static str,

    /// The fields that name them in one cell. The first is the one that `map` sets.
    pub fields: &'static [&'static str],

    /// The fields of their first and their last name.
    pub pair: [&'static str; 2],

    /// Parts of the plain headers under which they may also be named.
    pub header_words: &'static [&'static str],
}

/// A column most of whose cells match no employee.
pub struct Mismatch {
    pub error: FieldError,

    /// Whether another column works, and too many cells fail for them to name people who are only
    /// new.
    pub is_certain: bool,
}

/// How many of one column's cells match an employee.
#[derive(Default)]
struct Tally {
    /// Set for a column that is read.
    field: Option<&'static str>,

    filled: usize,
    found: usize,
    unmatched: BTreeSet<String>,
}

impl Tally {
    fn mostly_fails(&self) -> bool {
        2 * self.found < self.filled
    }
}

/// A row's own number key, email key and name key, in a file whose rows are people.
pub type OwnKeys = [Option<String>; 3];

pub fn is_a_governing_body(cell: &str) -> bool {
    GOVERNING_BODIES.contains(&plain(cell).as_str())
}

impl PersonColumns {
    /// One of the two names alone finds nobody, and a `map` of the whole person overrides both.
    pub fn reads_pair(&self, header: &Header) -> bool {
        let is_chosen = self.pair.iter().any(|field| header.is_mapped(field))
            || !header.is_mapped(self.fields[0]);
        is_chosen && self.pair.iter().all(|field| header.has(field))
    }

    /// The name in the two columns as one cell, after its field.
    pub fn pair_in(&self, cells: &Cells<'_>) -> Option<(&'static str, String)> {
        let names: Vec<&str> = self
            .pair
            .iter()
            .filter_map(|field| cells.text(field))
            .filter(|name| *name != "-" && !name.eq_ignore_ascii_case("n/a"))
            .collect();
        let name = names.join(" ");
        (!name.is_empty() && self.reads_pair(cells.header())).then_some((self.pair[1], name))
    }

    /// The error for a cell that another column contradicts.
    pub fn contradiction(&self, header: &Header, field: &str, message: &str) -> FieldError {
        let name = self.name;
        let remedies = self
            .fields
            .iter()
            .filter(|field| header.has(field))
            .filter_map(|field| header.name_of(field))
            .map(|column| format!("map={name}:{column}"));
        let own = match header.name_of(field) {
            Some(column) if !self.pair.contains(&field) => column,
            _ => "HEADER".to_owned(),
        };

        let message = format!("{message}, or read one column alone, as with `map={name}:{own}`");
        FieldError::new(field, message)
            .with_code("columns_disagree")
            .with_remedies(remedies)
    }

    /// Reads the whole file again, so call it once, and only after a cell has failed.
    pub async fn mismatch<E: EntityTrait>(
        &self,
        scope: &impl TenantScope,
        people: E,
        table: &Table,
        own_keys: Option<fn(&mut Cells<'_>) -> OwnKeys>,
    ) -> Result<Option<Mismatch>> {
        let mut tallies = self.candidates(table.header());
        let mut directory = Directory::<IdOf<()>>::default();

        // The first pass loads the stored people whom the cells may name.
        let mut pass = table.pass();
        while let Some(cells) = pass.read_next(|cells| cells_under(&tallies, cells)) {
            for (_, cell) in &cells {
                directory.want(cell);
            }
            if directory.needs_look_up() {
                directory.look_up(scope, people).await?;
            }
        }
        directory.look_up(scope, people).await?;

        // The second adds the people whom the file itself brings.
        if let Some(own_keys) = own_keys {
            let mut pass = table.pass();
            while let Some([number, email, name]) = pass.read_next(own_keys) {
                directory.add(
                    IdOf::fresh(),
                    number.as_deref(),
                    email.as_deref(),
                    name.as_deref(),
                );
            }
        }

        // The third counts the matches.
        let mut pass = table.pass();
        while let Some(cells) = pass.read_next(|cells| cells_under(&tallies, cells)) {
            for (header, cell) in cells {
                let tally = tallies.entry(header).or_default();
                tally.filled += 1;
                if !matches!(directory.find(&cell), Found::Nobody) {
                    tally.found += 1;
                } else if tally.unmatched.len() <= MAX_UNMATCHED {
                    tally.unmatched.insert(shown(&cell));
                }
            }
        }
        Ok(self.advise(&tallies))
    }

    /// An empty tally for each column that may name the person, by its header.
    fn candidates(&self, header: &Header) -> BTreeMap<String, Tally> {
        let is_about_them = |name: &String| {
            self.header_words
                .iter()
                .any(|word| plain(name).contains(word))
        };
        let unread = header.ignored().into_iter().filter(is_about_them);

        let mut tallies = BTreeMap::new();
        for name in unread.take(MAX_CANDIDATES) {
            tallies.insert(name, Tally::default());
        }
        for field in self.fields {
            if header.has(field)
                && let Some(name) = header.name_of(field)
            {
                let tally = Tally {
                    field: Some(field),
                    ..Tally::default()
                };
                tallies.insert(name, tally);
            }
        }
        tallies
    }

    fn advise(&self, tallies: &BTreeMap<String, Tally>) -> Option<Mismatch> {
        let (header, failing) = self.fields.iter().find_map(|field| {
            tallies
                .iter()
                .find(|(_, tally)| tally.field == Some(field) && tally.mostly_fails())
        })?;
        let better = tallies
            .iter()
            .filter(|(_, tally)| !tally.mostly_fails() && tally.found > failing.found)
            .max_by_key(|(_, tally)| tally.found);
        if better.is_none() && (failing.found > 0 || failing.filled < MIN_CELLS) {
            return None;
        }

        let name = self.name;
        let mut message = match failing.found {
            0 => format!("no `{header}` matches an employee"),
            found => format!(
                "only {found} of {} cells under `{header}` match an employee",
                failing.filled
            ),
        };
        message += ", so the column may follow another numbering. ";

        let mut remedies = Vec::new();
        if let Some((better, tally)) = better {
            message += &format!("`{better}` does name them: give `map={name}:{better}`");
            remedies.push(format!("map={name}:{better}"));
            if (1..=MAX_UNMATCHED).contains(&tally.unmatched.len()) {
                let options: Vec<String> = tally
                    .unmatched
                    .iter()
                    .map(|cell| format!("`mapValue={name}:{cell}:`"))
                    .collect();
                message += &format!(", and {} for those who are no employees", options.join(" "));
            }
        } else {
            message += &format!(
                "Name another with `map={name}:HEADER`, or leave it unread with `map={name}:`"
            );
        }
        remedies.push(format!("map={name}:"));

        let error = FieldError::new(failing.field?, message)
            .with_code("unmatched_column")
            .with_remedies(remedies);
        Some(Mismatch {
            error,
            is_certain: better.is_some() && failing.filled >= MIN_CELLS,
        })
    }
}

/// A row's cells that are meant to name someone, each after its header.
fn cells_under(tallies: &BTreeMap<String, Tally>, cells: &Cells<'_>) -> Vec<(String, String)> {
    let read = tallies
        .iter()
        .filter_map(|(header, tally)| Some((header.as_str(), cells.text(tally.field?)?)));
    let unread = cells
        .unread()
        .map(|(header, cell)| (header.trim(), cell))
        .filter(|(header, _)| tallies.contains_key(*header));

    read.chain(unread)
        .filter(|(_, cell)| !is_placeholder(cell) && !is_a_governing_body(cell))
        .map(|(header, cell)| (header.to_owned(), cell.to_owned()))
        .collect()
}
