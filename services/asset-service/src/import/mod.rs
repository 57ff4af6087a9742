//! Importing assets: each row takes its asset to the state in the file. The file is read twice: to
//! check it, and to apply it.

mod column_faults;
mod custody;
mod headers;
mod known;
mod people;
mod row;
mod status;
mod twins;

use std::collections::{BTreeSet, HashMap};

use service_host::{
    Problem,
    sheet::{FileRows, Import, Outcome, Subject, damage},
};
use sheet::{Fingerprint, Header, Line, Pass, Table, batches};
use unit_of_work::{Error, Result, TenantScope, Tracked, values::Name};

pub use self::headers::FORM;
use self::{
    column_faults::{ColumnFaults, REQUIRED},
    custody::Step,
    headers::{HOLDER, NAME_FIELDS},
    known::{Known, Tagged},
    people::{Named, People},
    row::Row,
    twins::Twins,
};
use crate::{
    db::Context,
    domain::{Asset, AssetId, EmployeeId, Holder, custody::Span},
    export,
};

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    if import.is_sync() {
        return Err(Error::invalid(
            "sync",
            "is for employees; a file of assets needs no such option",
        )
        .into());
    }
    let (table, defaults) = import.open(&FORM, &[NAME_FIELDS, &["category"]], Row::read)?;
    unstored_fields(table.header())
        .into_iter()
        .for_each(|field| import.ignore(field));
    Context::exclusive(&import.unit).await?;
    let mut run = Run {
        column_faults: ColumnFaults::new(import, &defaults),
        defaults,
        people: People::default(),
        twins: Twins::default(),
        relieved: BTreeSet::new(),
        burdened: BTreeSet::new(),
    };
    let Places { good, refused } = run.check(import, &table).await?;
    let mut pass = table.pass();
    for batch in batches(refused, |line| line.weight) {
        for rows in read_again(import, &mut pass, batch).await? {
            run.explain(import, &table, rows).await?;
        }
    }
    let mut pass = table.pass();
    for batch in batches(good, |line| line.weight) {
        for rows in read_again(import, &mut pass, batch).await? {
            run.take(import, &table, rows).await?;
        }
    }
    Ok(settle_clearances(import, &run.relieved, &run.burdened).await?)
}

async fn read_again(
    import: &Import,
    pass: &mut Pass<'_>,
    places: Vec<Line<()>>,
) -> Result<Vec<Vec<Tagged>>> {
    let mut lines = Vec::new();
    for Line {
        number,
        weight,
        row: (),
    } in places
    {
        lines.push(Line {
            number,
            weight,
            row: pass.read_again(number, Row::read)?,
        });
    }
    known::find_tags(&import.unit, lines).await
}

/// The fields whose columns give way to others.
fn unstored_fields(header: &Header) -> Vec<&'static str> {
    let mut fields = Vec::from_iter(
        NAME_FIELDS
            .iter()
            .copied()
            .filter(|field| header.has(field))
            .skip(1),
    );
    if row::is_owner_unread(header) {
        fields.push("owner");
    }
    if !HOLDER.reads_pair(header) {
        fields.extend(HOLDER.pair);
    }
    fields
}

/// Where the rows are in the file.
#[derive(Default)]
struct Places {
    good: Vec<Line<()>>,
    /// Those with a bad cell.
    refused: Vec<Line<()>>,
}

/// What an import keeps from one batch of rows to the next.
struct Run {
    defaults: Row,
    column_faults: ColumnFaults,
    people: People,
    twins: Twins,
    /// Those who answer for an asset no more.
    relieved: BTreeSet<EmployeeId>,
    /// Leavers who now answer for one.
    burdened: BTreeSet<EmployeeId>,
}

impl Run {
    /// Reports the bad cells and tags, and looks for the people and the twins.
    async fn check(&mut self, import: &mut Import, table: &Table) -> Result<Places> {
        let mut places = Places::default();
        let mut first_rows = HashMap::new();
        let mut pass = table.pass();
        while let Some(FileRows { good, refused, .. }) = import.next_rows(&mut pass, Row::read) {
            for Line {
                number,
                weight,
                row,
            } in refused
            {
                self.people.want(&import.unit, &row).await?;
                places.refused.push(Line {
                    number,
                    weight,
                    row: (),
                });
            }
            for Line {
                number,
                weight,
                row,
            } in good
            {
                let first = *first_rows
                    .entry(Fingerprint::of(&row.tag_key))
                    .or_insert(number);
                if row.details.tag.is_none() {
                    import.refuse(number, "tag", Error::invalid("tag", "is required"));
                } else if first != number {
                    import.refuse(
                        number,
                        "tag",
                        Error::invalid("tag", format!("is also in row {first}")),
                    );
                } else {
                    self.people.want(&import.unit, &row).await?;
                    self.twins.want(&import.unit, &row).await?;
                    places.good.push(Line {
                        number,
                        weight,
                        row: (),
                    });
                }
            }
        }
        self.people.want(&import.unit, &self.defaults).await?;
        self.people.look_up(&import.unit).await?;
        self.twins.look_up(&import.unit).await?;
        Ok(places)
    }

    async fn explain(
        &mut self,
        import: &mut Import,
        table: &Table,
        refused: Vec<Tagged>,
    ) -> Result<()> {
        for Tagged { line, id } in refused {
            let named = self.people.in_row(&line.row, table.header());
            for fault in self
                .column_faults
                .of_row(&import.unit, table, id.is_none(), &named)
                .await?
            {
                import.add_error(line.number, fault);
            }
        }
        Ok(())
    }

    async fn take(&mut self, import: &mut Import, table: &Table, rows: Vec<Tagged>) -> Result<()> {
        let named_in = |row: &Row| self.people.in_row(row, table.header());
        let named: Vec<Named> = rows
            .iter()
            .map(|tagged| named_in(&tagged.line.row))
            .collect();
        let holders = named
            .iter()
            .chain([&named_in(&self.defaults)])
            .filter_map(Named::holder_id)
            .collect();
        let ids = rows.iter().filter_map(|tagged| tagged.id).collect();
        let mut known = Known::load(&import.unit, ids, holders).await?;
        let mut assets = Vec::new();
        for (
            Tagged {
                line: Line { number, row, .. },
                ..
            },
            named,
        ) in rows.into_iter().zip(named)
        {
            let stored = known.assets.remove(&row.tag_key);
            let before = stored.as_deref().cloned();
            let takes_default_holder = stored.is_none() && row.holders.is_empty();
            let row = &if stored.is_none() {
                row.filled_from(&self.defaults)
            } else {
                row
            };
            let named = if takes_default_holder {
                named_in(row)
            } else {
                named
            };
            let today = import.unit.today();
            let warnings = &mut Vec::new();
            let asset = match apply(
                stored,
                named,
                Step {
                    row,
                    known: &mut known,
                    today,
                    warnings,
                },
            ) {
                Ok(asset) => asset,
                Err(error) => {
                    let faults = self
                        .column_faults
                        .of_row(&import.unit, table, before.is_none(), &named_in(row))
                        .await?;
                    if !faults.iter().any(|fault| is_about(&error, &fault.field)) {
                        import.refuse(number, "status", error);
                    }
                    faults
                        .into_iter()
                        .for_each(|fault| import.add_error(number, fault));
                    continue;
                }
            };
            import.count(Outcome::of(before.is_none(), asset.is_changed()));
            let answerable = before.as_ref().and_then(Asset::answerable);
            match before {
                Some(before) => compare(import, number, row, [&before, &asset], &known),
                None => warnings.extend(self.twins.warning_for(&asset)),
            }
            warnings
                .drain(..)
                .for_each(|warning| import.warn(number, warning));
            self.relieved
                .extend(answerable.filter(|id| asset.answerable() != Some(*id)));
            let has_left = |id: &_| {
                known
                    .holders
                    .get(id)
                    .is_some_and(|holder| holder.is_terminated)
            };
            self.burdened.extend(
                asset
                    .answerable()
                    .filter(|id| answerable != Some(*id))
                    .filter(has_left),
            );
            assets.push(asset);
        }
        // A bad row further on rolls all of this back.
        if import.writes() {
            import.unit.save_all(&mut assets).await?;
            import
                .unit
                .save_all(&mut known.requests.into_values().flatten().collect::<Vec<_>>())
                .await?;
        }
        Ok(())
    }
}

fn is_about(error: &Error, wanted: &str) -> bool {
    matches!(error, Error::Invalid { field, .. } | Error::NotHeardOf { field, .. } if *field == wanted)
}

fn apply(
    stored: Option<Tracked<Asset>>,
    named: Named,
    mut step: Step<'_>,
) -> Result<Tracked<Asset>> {
    let mut details = step.row.details.clone();
    let mut asset = match stored {
        Some(mut stored) => {
            let is_worn = |given: &mut Option<Name>| {
                given
                    .as_deref()
                    .zip(stored.serial.as_deref())
                    .is_some_and(|(given, kept)| damage::is_worn_form(given, kept))
            };
            if details.serial.take_if(is_worn).is_some() {
                step.warnings.push(Error::invalid(
                    "serial",
                    "is what a spreadsheet makes of the stored one, which is kept",
                ));
            }
            stored
                .apply(|asset| asset.edit(details, None))
                .map(|_| stored)?
        }
        None if details.name.is_none() => return Err(Error::invalid("name", REQUIRED)),
        None if details.category.is_none() => return Err(Error::invalid("category", REQUIRED)),
        None => Tracked::create(Asset::register(AssetId::fresh(), details)?)?,
    };
    step.take(&mut asset, named).map(|()| asset)
}

fn compare(
    import: &mut Import,
    number: usize,
    row: &Row,
    [before, after]: [&Asset; 2],
    known: &Known,
) {
    if import.is_dry_run() && before != after {
        let began = known.custodies.get(&before.id).copied();
        let began_on = row.assigned_on.unwrap_or(import.unit.today());
        let new_custody = |employee_id| Span {
            employee_id,
            began_on,
            ended_on: None,
        };
        let begins = after
            .answerable()
            .filter(|id| before.answerable() != Some(*id))
            .map(new_custody)
            .or(began);
        let [mut old, mut new] = [(before, began), (after, begins)]
            .map(|(asset, began)| export::values(asset, began, &known.holders));
        // It would only repeat `dueOn`.
        if old.get("dueOn") != new.get("dueOn") {
            old.remove("agreedDueOn");
            new.remove("agreedDueOn");
        }
        let name = &format!("{} ({})", before.name, before.tag);
        import.compare(
            Subject {
                row: Some(number),
                id: before.id.uuid(),
                name,
                effective_on: None,
            },
            &old,
            &new,
        );
    }
}

async fn settle_clearances(
    import: &Import,
    relieved: &BTreeSet<EmployeeId>,
    burdened: &BTreeSet<EmployeeId>,
) -> Result<()> {
    for id in relieved.union(burdened).filter(|_| import.writes()) {
        let mut holder = import.unit.lock::<Holder>(*id).await?;
        if burdened.contains(id) {
            holder.apply(|holder| Ok(holder.owe_again()))?;
        }
        Context(&import.unit).settle(&mut holder).await?;
    }
    Ok(())
}
