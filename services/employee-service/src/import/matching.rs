//! Which person each row is about.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
};

use service_host::{
    Unit,
    sheet::{FileRows, Import, damage},
};
use sheet::{Fingerprint, Line, Table};
use unit_of_work::{Error, Result, text};

use super::{
    disagreements, employment,
    entry::Entry,
    erased,
    links::Links,
    managers::{Absence, Names},
    meaning::Terms,
    other_rows::OtherRows,
    row::Row,
    status::{self, Word},
    stored::{Finder, Stored},
};
use crate::{
    db::erased_keys::{ErasedKeys, PersonalKey},
    domain::{Employee, EmployeeId, Status},
};

const KEY_FIELDS: [&str; 3] = ["employeeNumber", "email", "personalEmail"];
/// The places of the two emails among those. One person's work email cannot be another's personal
/// one.
const ADDRESSES: RangeInclusive<usize> = 1..=2;

#[derive(Default)]
pub struct Matched {
    /// In the file's order.
    pub entries: Vec<Entry>,
    /// Of those who are stored.
    pub links: Links,
    pub numbers_in_file: HashSet<Fingerprint>,
    /// The numbers and emails of the rows that are refused.
    pub refused_keys: HashSet<Fingerprint>,
    /// The places of the refused rows whose other cells can be trusted.
    pub refused_rows: Vec<Line<()>>,
    pub other_rows: OtherRows,
}

/// The rows that have been taken so far.
#[derive(Default)]
struct Earlier {
    /// By each of the three keys.
    by_key: [HashMap<Fingerprint, usize>; 3],
    by_person: HashMap<EmployeeId, usize>,
}

/// For one batch of rows.
struct Matcher<'a> {
    stored: &'a Stored,
    terms: &'a Terms,
    /// By each of the three keys.
    owners: [HashMap<&'a str, &'a Employee>; 3],
    /// By what a spreadsheet leaves of their number.
    lookalikes: HashMap<&'a str, &'a Employee>,
    earlier: &'a mut Earlier,
}

/// Checks each row's cells, and matches it on the number, and then on the email. `names` is told of
/// every row.
pub async fn match_rows(
    import: &mut Import,
    table: &Table,
    terms: &Terms,
    names: &mut Names,
    erased_keys: ErasedKeys,
) -> Result<Matched> {
    let finder = Finder::new(&import.unit).await?;
    let mut matched = Matched::default();
    let mut earlier = Earlier::default();
    let mut has_status_cell = false;
    let mut has_status = false;
    let mut pass = table.pass();
    let lacks_names = !import.has("firstName")
        && !import.has("fullName")
        && terms.defaults.details.first_name.is_none();
    while let Some(FileRows {
        mut good,
        refused,
        broken,
    }) = import.next_rows(&mut pass, Row::read)
    {
        broken
            .iter()
            .for_each(|row| matched.add_refused(row, names));
        for Line {
            number,
            weight,
            row,
        } in &refused
        {
            matched.add_refused(row, names);
            matched.refused_rows.push(Line {
                number: *number,
                weight: *weight,
                row: (),
            });
        }
        if lacks_names {
            require_names(import, &finder, refused).await?;
        }
        has_status_cell |= good.iter().any(|line| line.row.word != Word::Blank);
        has_status |= good
            .iter()
            .any(|line| matches!(line.row.word, Word::Status(_) | Word::Inactive));
        good.retain(|line| !matched.other_rows.take(line, &terms.timeline));
        let keys = || {
            good.iter()
                .flat_map(|line| erased::keys_in(&line.row))
                .map(|(_, key)| key)
                .collect()
        };
        let erased = erased_keys.among(&import.unit, keys).await?;
        for batch in finder.find(&import.unit, good).await? {
            let ids = Vec::from_iter(batch.iter().flat_map(|row| &row.ids).copied());
            let stored = Stored::lock(&import.unit, ids).await?;
            let mut matcher = Matcher::new(&stored, terms, &mut earlier);
            for row in batch {
                matcher.add(import, row.line, &erased, names, &mut matched);
            }
        }
    }
    if has_status_cell && !has_status {
        import.ignore("status");
        import.withdraw_warnings(status::EMPLOYMENT_TYPE);
    }
    matched
        .refused_rows
        .sort_unstable_by_key(|line| line.number);
    let [numbers, ..] = earlier.by_key;
    Ok(Matched {
        numbers_in_file: numbers.into_keys().collect(),
        ..matched
    })
}

/// Tells of the missing column in rows that are refused anyway, or it would show only at the next
/// try.
async fn require_names(
    import: &mut Import,
    finder: &Finder,
    refused: Vec<Line<Row>>,
) -> Result<()> {
    let rows = finder
        .find(&import.unit, refused)
        .await?
        .into_iter()
        .flatten();
    for new in rows.filter(|row| row.ids.is_empty()) {
        import.refuse(new.line.number, "firstName", employment::name_required());
    }
    Ok(())
}

impl Matched {
    fn add_refused(&mut self, row: &Row, names: &mut Names) {
        let [number, email, _] = row.keys();
        self.refused_keys
            .extend([number, email].into_iter().flatten().map(Fingerprint::of));
        names.add_absent(row, Absence::Refused);
    }
}

impl<'a> Matcher<'a> {
    fn new(stored: &'a Stored, terms: &'a Terms, earlier: &'a mut Earlier) -> Self {
        let mut owners: [HashMap<_, &Employee>; 3] = Default::default();
        let mut lookalikes = HashMap::new();
        for employee in stored.people.values().map(|employee| &**employee) {
            let keys = [
                Some(employee.number_key.as_str()),
                employee.email_key.as_deref(),
                employee.personal_email_key.as_deref(),
            ];
            owners
                .iter_mut()
                .zip(keys)
                .for_each(|(owners, key)| owners.extend(key.map(|key| (key, employee))));
            lookalikes.extend(
                damage::without_zeros(&employee.number_key).map(|digits| (digits, employee)),
            );
        }
        Self {
            stored,
            terms,
            owners,
            lookalikes,
            earlier,
        }
    }

    fn add(
        &mut self,
        import: &mut Import,
        Line {
            number,
            weight,
            mut row,
        }: Line<Row>,
        erased: &HashSet<PersonalKey>,
        names: &mut Names,
        matched: &mut Matched,
    ) {
        let known = self.person(&row);
        if let Some(field) = erased::field_that_tells(&row, known, erased) {
            import.skip_erased(number, field);
            matched.other_rows.add_erased(number, field);
            return names.add_absent(&row, Absence::Erased);
        }
        let mut warnings = Vec::new();
        // A plan's values are taken out of the row, and a manager cell may still name the person by
        // them.
        let keys = row.keys();
        let (first_name, last_name) = row.name();
        let planned_name = first_name
            .filter(|_| row.effective_on.is_some())
            .map(|first| text::name_key(first, last_name));
        let after = match self.take(number, &mut row, known, &import.unit, &mut warnings) {
            Ok(after) => after,
            Err(error) => {
                import.refuse(number, "status", error);
                matched
                    .refused_keys
                    .extend(keys.into_iter().take(2).flatten().map(Fingerprint::of));
                matched.refused_rows.push(Line {
                    number,
                    weight,
                    row: (),
                });
                return matched.add_refused(&row, names);
            }
        };
        warnings
            .into_iter()
            .for_each(|warning| import.warn(number, warning));
        let Terms { is_sync, today, .. } = *self.terms;
        for warning in disagreements::between(&row, known, &after, is_sync, today) {
            import.add_warning(number, warning);
        }
        planned_name
            .into_iter()
            .for_each(|name| names.add_present(after.id, &keys, &name));
        names.add_present(
            after.id,
            &keys,
            &text::name_key(&after.first_name, after.last_name.as_deref()),
        );
        known
            .into_iter()
            .for_each(|stored| matched.links.add(stored, weight));
        matched.entries.push(Entry {
            number,
            weight,
            id: after.id,
            is_new: known.is_none(),
            is_changed: known != Some(&after),
            has_left: after.status == Status::Terminated,
            is_erased: after.erased,
            brings_end_forward: known.is_some_and(|stored| brings_end_forward(stored, &after)),
            comeback: row.comeback,
            rank: row
                .effective_on
                .filter(|day| !after.erased && (known.is_some() || *day > today))
                .map(|_| 0),
        });
    }

    fn owner(&self, place: usize, key: Option<&String>) -> Option<&'a Employee> {
        self.owners[place].get(key?.as_str()).copied()
    }

    fn person(&self, row: &Row) -> Option<&'a Employee> {
        let [number, email, _] = row.keys();
        let by_other = |place: usize| {
            row.other_emails
                .iter()
                .find_map(|key| self.owner(place, Some(key)))
        };
        // A household may share a private address, so it counts only where nothing else tells.
        let by_private = || by_other(2).filter(|_| number.is_none() && email.is_none());
        // A program that holds a column with blanks as decimals writes 102 as `102.0`.
        let by_whole_number = || {
            self.owners[0]
                .get(number.as_ref()?.strip_suffix(".0")?)
                .copied()
        };
        self.owner(0, number.as_ref())
            .or_else(by_whole_number)
            .or(self.owner(1, email.as_ref()))
            .or_else(|| by_other(1))
            .or_else(by_private)
    }

    /// Gives the employee as the row would leave them.
    fn take(
        &mut self,
        number: usize,
        row: &mut Row,
        known: Option<&Employee>,
        unit: &Unit,
        warnings: &mut Vec<Error>,
    ) -> Result<Employee> {
        if known.is_none() {
            self.terms.fit_new(number, row, warnings);
        }
        let id = known.map_or_else(EmployeeId::fresh, |employee| employee.id);
        let keys = row.keys();
        self.require_own(id, known, &keys)?;
        match known {
            Some(stored) if stored.erased => {
                // An export's own row for them changes nothing, and passes.
                if !row
                    .preview(id, known, unit)
                    .is_ok_and(|after| after == *stored)
                {
                    let message = "belongs to someone who was erased, and a file cannot fill their record again";
                    return Err(Error::invalid("employeeNumber", message));
                }
            }
            Some(stored) => {
                self.terms
                    .fit(number, row, stored, self.stored.taken_back(id), warnings)?
            }
            None if keys[0].is_none() && keys[1].is_none() => {
                return Err(Error::invalid(
                    "email",
                    "is required where there is no employee number",
                ));
            }
            None => {
                let lookalike = keys[0]
                    .as_deref()
                    .and_then(damage::without_zeros)
                    .and_then(|digits| self.lookalikes.get(digits));
                warnings.extend(lookalike.map(|other| {
                    let message = format!(
                        "makes a second employee, though but for leading zeros it is the number of {}",
                        other.label()
                    );
                    Error::invalid("employeeNumber", message)
                }));
            }
        }
        let after = row.preview(id, known, unit)?;
        for (earlier, key) in self.earlier.by_key.iter_mut().zip(keys) {
            earlier.extend(key.map(|key| (Fingerprint::of(key), number)));
        }
        self.earlier.by_person.extend(known.map(|_| (id, number)));
        Ok(after)
    }

    /// Refuses a row that repeats a person, or takes another's number or address.
    fn require_own(
        &self,
        id: EmployeeId,
        known: Option<&Employee>,
        keys: &[Option<String>; 3],
    ) -> Result<()> {
        let is_repeated = self.earlier.by_person.contains_key(&id);
        let stored_addresses = known.map_or([None; 3], |known| {
            [None, known.email.as_ref(), known.personal_email.as_ref()]
        });
        for (place, (key, field)) in keys.iter().zip(KEY_FIELDS).enumerate() {
            let Some(key) = key else { continue };
            // Stored people may share an address, and a file that repeats that changes nothing.
            let is_kept = stored_addresses[place].is_some_and(|address| text::key(address) == *key);
            if is_kept && !is_repeated {
                continue;
            }
            let rivals = if place == 0 || is_kept {
                place..=place
            } else {
                ADDRESSES
            };
            let fingerprint = Fingerprint::of(key);
            for rival in rivals {
                if let Some(earlier) = self.earlier.by_key[rival].get(&fingerprint) {
                    return Err(Error::invalid(field, format!("is also in row {earlier}")));
                }
                if let Some(other) = self.owner(rival, Some(key)).filter(|other| other.id != id) {
                    return Err(Error::invalid(
                        field,
                        format!("belongs to another employee, {}", other.label()),
                    ));
                }
            }
        }
        let repeat = |earlier| {
            Err(Error::invalid(
                "email",
                format!("is the same employee as in row {earlier}"),
            ))
        };
        self.earlier.by_person.get(&id).map_or(Ok(()), repeat)
    }
}

fn brings_end_forward(before: &Employee, after: &Employee) -> bool {
    let is_earlier = after
        .last_day
        .is_some_and(|day| before.last_day.is_none_or(|stored| day < stored));
    before.status != Status::Terminated && is_earlier
}
