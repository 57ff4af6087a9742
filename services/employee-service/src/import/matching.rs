//! The first pass: checking each row, and finding the person whom it is about.
//!
//! For each batch it asks the database who has one of the rows' keys, locks those people, and lets
//! the [`Matcher`] decide row by row. Errors and warnings go to the report at once. Nothing is
//! saved.

use std::collections::HashSet;

use service_host::sheet::{FileRows, Import};
use sheet::{Fingerprint, Line, Table};
use unit_of_work::{Result, text};

use super::{
    managers::{Absence, ManagerResolver},
    model::{Entry, Link, Links, Row, RowKeys, StatusWord},
    other_rows::OtherRows,
    queries::{self, finder::Finder},
    reading,
    rules::{
        context::FileContext,
        disagreements, employment, erased,
        matcher::{AcceptedRows, Matcher},
    },
};
use crate::{
    employees::model::{Employee, Status},
    erasure::{model::PersonalKey, queries::keys::ErasedKeys},
};

#[derive(Default)]
pub struct Matched {
    /// The main rows that stand so far, in the file's order.
    pub entries: Vec<Entry>,

    /// The links of the stored people among those.
    pub links: Links,

    /// The employee numbers of those rows.
    pub numbers_in_file: HashSet<Fingerprint>,

    /// The numbers and emails of the rows that are refused.
    pub refused_keys: HashSet<Fingerprint>,

    /// The refused rows whose other cells can be trusted, in the file's order.
    pub refused_rows: Vec<Line<()>>,

    pub other_rows: OtherRows,
}

/// `resolver` is told of every row's person, since a manager cell may name any of them.
pub async fn match_rows(
    import: &mut Import,
    table: &Table,
    context: &FileContext,
    resolver: &mut ManagerResolver<'_>,
    erased_keys: ErasedKeys,
) -> Result<Matched> {
    let finder = Finder::new(&import.unit).await?;
    let lacks_names = !import.has("firstName")
        && !import.has("fullName")
        && context.defaults.details.first_name.is_none();

    let mut collector = Collector {
        matched: Matched::default(),
        resolver,
    };
    let mut accepted = AcceptedRows::default();
    let mut status_column = StatusColumn::default();
    let mut pass = table.pass();

    while let Some(rows) = import.next_rows(&mut pass, reading::row) {
        let FileRows {
            mut good,
            refused,
            broken,
        } = rows;

        for row in &broken {
            collector.add_refused(row);
        }
        for line in &refused {
            collector.add_refused_line(line);
        }
        if lacks_names {
            require_names(import, &finder, refused).await?;
        }

        status_column.observe(&good);
        let other_rows = &mut collector.matched.other_rows;
        other_rows.take_from(&mut good, &context.timeline);
        let erased = erased_keys
            .among(&import.unit, || personal_keys(&good))
            .await?;

        for batch in finder.find(&import.unit, good).await? {
            let ids = batch.iter().flat_map(|row| &row.ids).copied().collect();
            let stored = queries::stored::lock(&import.unit, ids).await?;
            let mut matcher = Matcher::new(&stored, context, &mut accepted);
            for row in batch {
                collector.add(import, &mut matcher, row.line, &erased);
            }
        }
    }

    // The column as a whole is then reported as ignored, in place of a warning for each row.
    if status_column.holds_something_else() {
        import.ignore("status");
        import.withdraw_warnings(reading::EMPLOYMENT_TYPE);
    }

    let mut matched = collector.matched;
    matched.numbers_in_file = accepted.by_key.number.into_keys().collect();
    matched
        .refused_rows
        .sort_unstable_by_key(|line| line.number);
    Ok(matched)
}

fn personal_keys(lines: &[Line<Row>]) -> Vec<PersonalKey> {
    lines
        .iter()
        .flat_map(|line| erased::keys_in(&line.row))
        .map(|found| found.key)
        .collect()
}

/// Reports the missing column for new people whose rows are refused anyway, or it would show only
/// at the next try.
async fn require_names(
    import: &mut Import,
    finder: &Finder,
    refused: Vec<Line<Row>>,
) -> Result<()> {
    let batches = finder.find(&import.unit, refused).await?;
    for row in batches.into_iter().flatten() {
        if row.ids.is_empty() {
            import.refuse(row.line.number, "firstName", employment::name_required());
        }
    }
    Ok(())
}

/// What the cells of the status column have held so far.
#[derive(Default)]
struct StatusColumn {
    has_any_word: bool,
    has_any_status: bool,
}

impl StatusColumn {
    fn observe(&mut self, lines: &[Line<Row>]) {
        for line in lines {
            let word = line.row.status_word;
            self.has_any_word |= word != StatusWord::Blank;
            self.has_any_status |= matches!(word, StatusWord::Status(_) | StatusWord::Inactive);
        }
    }

    fn holds_something_else(&self) -> bool {
        self.has_any_word && !self.has_any_status
    }
}

/// Notes what becomes of each row.
struct Collector<'a, 'file> {
    matched: Matched,
    resolver: &'a mut ManagerResolver<'file>,
}

impl Collector<'_, '_> {
    fn add(
        &mut self,
        import: &mut Import,
        matcher: &mut Matcher<'_>,
        mut line: Line<Row>,
        erased: &HashSet<PersonalKey>,
    ) {
        let stored = matcher.person_of(&line.row);
        if let Some(field) = erased::telling_field(&line.row, stored, erased) {
            import.skip_erased(line.number, field);
            self.matched.other_rows.add_erased(line.number, field);
            self.resolver.add_absent(&line.row, Absence::Erased);
            return;
        }

        // Accepting a row takes the values for its plan out of it, and a manager cell may still
        // name the person by those.
        let keys = line.row.keys();
        let planned_name_key = match line.row.effective_on {
            Some(_) => line.row.name_key(),
            None => None,
        };

        let mut warnings = Vec::new();
        let after = match matcher.accept(line.number, &mut line.row, stored, &mut warnings) {
            Ok(after) => after,
            Err(error) => {
                import.refuse(line.number, "status", error);
                self.add_refused_keys(keys);
                self.add_refused_line(&line);
                return;
            }
        };

        for warning in warnings {
            import.warn(line.number, warning);
        }
        for warning in disagreements::between(&line.row, stored, &after, matcher.context) {
            import.add_warning(line.number, warning);
        }

        if let Some(name_key) = planned_name_key {
            self.resolver.add_present(after.id, &keys, &name_key);
        }
        let name_key = text::name_key(&after.first_name, after.last_name.as_deref());
        self.resolver.add_present(after.id, &keys, &name_key);

        if let Some(stored) = stored {
            let link = Link::of(stored, line.weight);
            self.matched.links.insert(stored.id, link);
        }
        let entry = entry(&line, stored, &after, matcher.context);
        self.matched.entries.push(entry);
    }

    /// For a refused row whose other cells can be trusted.
    fn add_refused_line(&mut self, line: &Line<Row>) {
        self.add_refused(&line.row);
        self.matched.refused_rows.push(Line {
            number: line.number,
            weight: line.weight,
            row: (),
        });
    }

    fn add_refused(&mut self, row: &Row) {
        self.add_refused_keys(row.keys());
        self.resolver.add_absent(row, Absence::Refused);
    }

    fn add_refused_keys(&mut self, keys: RowKeys) {
        let refused_keys = &mut self.matched.refused_keys;
        refused_keys.extend(keys.number.map(Fingerprint::of));
        refused_keys.extend(keys.email.map(Fingerprint::of));
    }
}

fn entry(
    line: &Line<Row>,
    stored: Option<&Employee>,
    after: &Employee,
    context: &FileContext,
) -> Entry {
    // A new person gets the row's details at once, so only a later leave is left to plan.
    let may_make_plans = line
        .row
        .effective_on
        .is_some_and(|day| !after.erased && (stored.is_some() || day > context.today));

    Entry {
        row_number: line.number,
        weight: line.weight,
        id: after.id,
        is_new: stored.is_none(),
        is_changed: stored != Some(after),
        has_left: after.status == Status::Terminated,
        is_erased: after.erased,
        brings_end_forward: stored.is_some_and(|stored| brings_end_forward(stored, after)),
        comeback: line.row.comeback,
        plan_rank: may_make_plans.then_some(0),
    }
}

fn brings_end_forward(before: &Employee, after: &Employee) -> bool {
    let Some(last_day) = after.last_day else {
        return false;
    };
    before.status != Status::Terminated && before.last_day.is_none_or(|stored| last_day < stored)
}
