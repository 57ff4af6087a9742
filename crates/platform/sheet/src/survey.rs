//! The columns that name one person in each row, and which of them would work where those that are
//! read do not.

use std::collections::{BTreeMap, BTreeSet};

use sea_orm::EntityTrait;
use unit_of_work::{FieldError, IdOf, Result, TenantScope};

use crate::{
    cells::Cells,
    header::Header,
    people::{Directory, Found},
    table::Table,
    text::{is_placeholder, plain, shown},
};

/// Columns that are not read, and are tried all the same.
const MOST_CANDIDATES: usize = 8;
/// Cells of the better column that name nobody, and are named in the advice.
const MOST_STRANGERS: usize = 5;
/// Fewer cells that match nobody may be slips, and say nothing about their column.
const FEWEST_CELLS: usize = 3;
/// What files put above the person at the top.
const BODIES: [&str; 6] = [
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

#[derive(Default)]
struct Tally {
    /// Set for a column that is read.
    field: Option<&'static str>,
    filled: usize,
    found: usize,
    strangers: BTreeSet<String>,
}

/// A row's own number key, email key and name key, in a file whose rows are people.
pub type OwnKeys = [Option<String>; 3];

pub fn is_a_governing_body(cell: &str) -> bool {
    BODIES.contains(&plain(cell).as_str())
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
        let names = self
            .pair
            .iter()
            .filter_map(|field| cells.text(field))
            .filter(|name| *name != "-");
        let name = Vec::from_iter(names.filter(|name| !name.eq_ignore_ascii_case("n/a"))).join(" ");
        (!name.is_empty() && self.reads_pair(cells.header())).then_some((self.pair[1], name))
    }

    /// The error for a cell that another column contradicts.
    pub fn contradiction(&self, header: &Header, field: &str, message: &str) -> FieldError {
        let name = self.name;
        let read = self.fields.iter().filter(|field| header.has(field));
        let remedies = Vec::from_iter(
            read.filter_map(|field| Some(format!("map={name}:{}", header.name_of(field)?))),
        );
        let own = header
            .name_of(field)
            .filter(|_| !self.pair.contains(&field))
            .unwrap_or("HEADER".to_owned());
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
        let mut pass = table.pass();
        while let Some(cells) = pass.read_next(|cells| cells_under(&tallies, cells)) {
            cells.iter().for_each(|(_, cell)| directory.want(cell));
            if directory.needs_look_up() {
                directory.look_up(scope, people).await?;
            }
        }
        directory.look_up(scope, people).await?;

        let mut pass = table.pass();
        while let Some([number, email, name]) = own_keys.and_then(|read| pass.read_next(read)) {
            directory.add(
                IdOf::fresh(),
                number.as_deref(),
                email.as_deref(),
                name.as_deref(),
            );
        }

        let mut pass = table.pass();
        while let Some(cells) = pass.read_next(|cells| cells_under(&tallies, cells)) {
            for (header, cell) in cells {
                let tally = tallies.entry(header).or_default();
                tally.filled += 1;
                if !matches!(directory.find(&cell), Found::Nobody) {
                    tally.found += 1;
                } else if tally.strangers.len() <= MOST_STRANGERS {
                    tally.strangers.insert(shown(&cell));
                }
            }
        }
        Ok(self.advise(&tallies))
    }

    fn candidates(&self, header: &Header) -> BTreeMap<String, Tally> {
        let speaks_of_them = |name: &String| {
            self.header_words
                .iter()
                .any(|word| plain(name).contains(word))
        };
        let unread = header
            .ignored()
            .into_iter()
            .filter(speaks_of_them)
            .take(MOST_CANDIDATES);
        let mut tallies: BTreeMap<String, Tally> =
            unread.map(|name| (name, Tally::default())).collect();
        for field in self.fields.iter().filter(|field| header.has(field)) {
            tallies.extend(header.name_of(field).map(|name| {
                (
                    name,
                    Tally {
                        field: Some(field),
                        ..Tally::default()
                    },
                )
            }));
        }
        tallies
    }

    fn advise(&self, tallies: &BTreeMap<String, Tally>) -> Option<Mismatch> {
        let fails = |tally: &Tally| 2 * tally.found < tally.filled;
        let (field, header, worst) = self.fields.iter().find_map(|field| {
            let (header, tally) = tallies
                .iter()
                .find(|(_, tally)| tally.field == Some(field) && fails(tally))?;
            Some((*field, header, tally))
        })?;
        let working = tallies
            .iter()
            .filter(|(_, tally)| !fails(tally) && tally.found > worst.found);
        let better = working.max_by_key(|(_, tally)| tally.found);
        if better.is_none() && (worst.found > 0 || worst.filled < FEWEST_CELLS) {
            return None;
        }

        let name = self.name;
        let mut message = match worst.found {
            0 => format!("no `{header}` matches an employee"),
            found => format!(
                "only {found} of {} cells under `{header}` match an employee",
                worst.filled
            ),
        };
        message += ", so the column may follow another numbering. ";
        let mut remedies = Vec::new();
        if let Some((better, tally)) = better {
            message += &format!("`{better}` does name them: give `map={name}:{better}`");
            remedies.push(format!("map={name}:{better}"));
            if (1..=MOST_STRANGERS).contains(&tally.strangers.len()) {
                let options = tally
                    .strangers
                    .iter()
                    .map(|cell| format!("`mapValue={name}:{cell}:`"));
                message += &format!(
                    ", and {} for those who are no employees",
                    Vec::from_iter(options).join(" ")
                );
            }
        } else {
            message += &format!(
                "Name another with `map={name}:HEADER`, or leave it unread with `map={name}:`"
            );
        }
        remedies.push(format!("map={name}:"));
        let error = FieldError::new(field, message)
            .with_code("unmatched_column")
            .with_remedies(remedies);
        Some(Mismatch {
            error,
            is_certain: better.is_some() && worst.filled >= FEWEST_CELLS,
        })
    }
}

/// A row's cells that are meant to name someone, each after its header.
fn cells_under(tallies: &BTreeMap<String, Tally>, cells: &Cells<'_>) -> Vec<(String, String)> {
    let read = tallies
        .iter()
        .filter_map(|(header, tally)| Some((header.as_str(), cells.text(tally.field?)?)));
    let unread = cells.unread().map(|(header, cell)| (header.trim(), cell));
    let all = read.chain(unread.filter(|(header, _)| tallies.contains_key(*header)));
    let people = all.filter(|(_, cell)| !is_placeholder(cell) && !is_a_governing_body(cell));
    people
        .map(|(header, cell)| (header.to_owned(), cell.to_owned()))
        .collect()
}
