//! The steps of an import.
//!
//! A file may be too large to keep as rows, so it is read in passes, a batch at a time:
//!
//! 1. Check every row, and look up the people and the likely duplicates that the rows name. Only
//!    each row's number and weight are kept.
//! 2. Read the refused rows again, and tell each of the column faults that also affect it.
//! 3. Read the good rows again, apply each to its asset, and save each batch.
//!
//! At the end, the clearance of each person whose assets changed is settled. All of it is one
//! transaction, which has the tenant's inventory to itself.

use std::collections::{BTreeSet, HashMap};

use api_types::common::FieldError;
use service_host::{
    Problem,
    sheet::{FileRows, Import, RowOutcome},
};
use sheet::{Fingerprint, Line, Pass, Table, batches};
use unit_of_work::{Error, Result, TenantScope, Tracked};

use super::{
    column_faults::ColumnFaults,
    dry_run,
    duplicates::Duplicates,
    model::StoredRecords,
    people::People,
    queries::{self, MatchedRow},
    rules::{
        apply::apply_row,
        custody::RowContext,
        headers::{FORM, NAME_FIELDS, ignored_fields},
        holder_cells::NamedHolder,
        row::Row,
    },
};
use crate::{
    custody::clearance,
    holders::model::{EmployeeId, Holder},
    inventory::{model::Asset, queries::locks::lock_inventory_exclusively},
};

pub async fn run(import: &mut Import) -> Result<(), Problem> {
    if import.is_sync() {
        let message = "is for employees; a file of assets needs no such option";
        return Err(Error::invalid("sync", message).into());
    }

    let (table, defaults) = import.open(&FORM, &[NAME_FIELDS, &["category"]], Row::read)?;
    for field in ignored_fields(table.header()) {
        import.ignore(field);
    }
    lock_inventory_exclusively(&import.unit).await?;

    let mut importer = Importer {
        column_faults: ColumnFaults::new(import, &defaults),
        import,
        table: &table,
        defaults,
        people: People::default(),
        duplicates: Duplicates::default(),
        released_people: BTreeSet::new(),
        owing_leavers: BTreeSet::new(),
    };
    let checked = importer.check_rows().await?;
    importer.explain_refusals(checked.refused).await?;
    importer.apply_rows(checked.good).await?;
    importer.settle_clearances().await?;
    Ok(())
}

/// A row's number and weight, without its cells.
type RowPosition = Line<()>;

fn position_of(line: &Line<Row>) -> RowPosition {
    Line {
        number: line.number,
        weight: line.weight,
        row: (),
    }
}

#[derive(Default)]
struct CheckedRows {
    good: Vec<RowPosition>,

    /// Those with a bad cell.
    refused: Vec<RowPosition>,
}

/// What an import keeps from one batch of rows to the next.
struct Importer<'a> {
    import: &'a mut Import,
    table: &'a Table,

    /// The values that the request gives for the blank cells of new assets.
    defaults: Row,

    column_faults: ColumnFaults,
    people: People,
    duplicates: Duplicates,

    /// Those who stopped answering for an asset.
    released_people: BTreeSet<EmployeeId>,

    /// The leavers who began to answer for one.
    owing_leavers: BTreeSet<EmployeeId>,
}

impl Importer<'_> {
    /// The first pass.
    async fn check_rows(&mut self) -> Result<CheckedRows> {
        let import = &mut *self.import;
        let mut checked = CheckedRows::default();
        let mut first_row_by_tag = HashMap::new();

        let mut pass = self.table.pass();
        while let Some(FileRows { good, refused, .. }) = import.next_rows(&mut pass, Row::read) {
            for line in refused {
                self.people.want(&import.unit, &line.row).await?;
                checked.refused.push(position_of(&line));
            }

            for line in good {
                let first_row = *first_row_by_tag
                    .entry(Fingerprint::of(&line.row.tag_key))
                    .or_insert(line.number);

                if line.row.details.tag.is_none() {
                    import.refuse(line.number, "tag", Error::required("tag", "is required"));
                } else if first_row != line.number {
                    let error = Error::invalid("tag", format!("is also in row {first_row}"));
                    import.refuse(line.number, "tag", error);
                } else {
                    self.people.want(&import.unit, &line.row).await?;
                    self.duplicates.want(&import.unit, &line.row).await?;
                    checked.good.push(position_of(&line));
                }
            }
        }

        self.people.want(&import.unit, &self.defaults).await?;
        self.people.look_up(&import.unit).await?;
        self.duplicates.look_up(&import.unit).await?;
        Ok(checked)
    }

    /// The second pass.
    async fn explain_refusals(&mut self, refused: Vec<RowPosition>) -> Result<()> {
        let mut pass = self.table.pass();
        for positions in batches(refused, |position| position.weight) {
            for MatchedRow { line, asset_id } in self.read_again(&mut pass, positions).await? {
                let mut faults = Vec::new();
                if asset_id.is_none() {
                    faults = self.column_faults.of_new_asset();
                }
                faults.extend(self.holder_column_fault(&line.row).await?);

                for fault in faults {
                    self.import.add_error(line.number, fault);
                }
            }
        }
        Ok(())
    }

    /// The third pass.
    async fn apply_rows(&mut self, good: Vec<RowPosition>) -> Result<()> {
        let mut pass = self.table.pass();
        for positions in batches(good, |position| position.weight) {
            let rows = self.read_again(&mut pass, positions).await?;

            // A stored asset may be far larger than its row, so the rows are split once more, into
            // batches whose assets fit in memory.
            for batch in batches(rows, |row| row.line.weight) {
                self.apply_batch(batch).await?;
            }
        }
        Ok(())
    }

    async fn read_again(
        &self,
        pass: &mut Pass<'_>,
        positions: Vec<RowPosition>,
    ) -> Result<Vec<MatchedRow>> {
        let mut lines = Vec::new();
        for position in positions {
            lines.push(Line {
                number: position.number,
                weight: position.weight,
                row: pass.read_again(position.number, Row::read)?,
            });
        }
        queries::match_tags(&self.import.unit, lines).await
    }

    async fn apply_batch(&mut self, rows: Vec<MatchedRow>) -> Result<()> {
        let named_holders: Vec<NamedHolder> = rows
            .iter()
            .map(|matched| self.holder_in(&matched.line.row))
            .collect();
        let mut holder_ids: Vec<_> = named_holders.iter().filter_map(NamedHolder::id).collect();
        holder_ids.extend(self.holder_in(&self.defaults).id());

        let asset_ids = rows.iter().filter_map(|matched| matched.asset_id).collect();
        let mut stored = queries::load(&self.import.unit, asset_ids, holder_ids).await?;

        let mut assets = Vec::new();
        for (matched, named) in rows.into_iter().zip(named_holders) {
            let asset = self.apply_line(matched.line, named, &mut stored).await?;
            assets.extend(asset);
        }

        // A bad row further on rolls all of this back.
        if self.import.writes() {
            let mut requests: Vec<_> = stored.requests.into_values().flatten().collect();
            self.import.unit.save_all(&mut assets).await?;
            self.import.unit.save_all(&mut requests).await?;
        }
        Ok(())
    }

    /// Applies one row, and adds its outcome to the report. Gives its asset, unless it was refused.
    async fn apply_line(
        &mut self,
        mut line: Line<Row>,
        mut named: NamedHolder,
        stored: &mut StoredRecords,
    ) -> Result<Option<Tracked<Asset>>> {
        let stored_asset = stored.assets.remove(&line.row.tag_key);
        let before = stored_asset.as_deref().cloned();
        if before.is_none() {
            let takes_default_holder = line.row.holders.is_empty();
            line.row = line.row.filled_from(&self.defaults);
            if takes_default_holder {
                named = self.holder_in(&line.row);
            }
        }

        let mut warnings = Vec::new();
        let context = RowContext {
            row: &line.row,
            stored,
            today: self.import.unit.today(),
            warnings: &mut warnings,
        };
        let asset = match apply_row(stored_asset, named, context) {
            Ok(asset) => asset,
            Err(error) => {
                self.refuse(&line, before.as_ref(), error).await?;
                return Ok(None);
            }
        };

        let outcome = RowOutcome::of(before.is_none(), asset.is_changed());
        self.import.count(outcome);
        match &before {
            None => warnings.extend(self.duplicates.check(&asset)),
            Some(before) if self.import.is_dry_run() && *before != *asset => {
                dry_run::report_changes(self.import, &line, before, &asset, stored);
            }
            Some(_) => {}
        }
        for warning in warnings {
            self.import.warn(line.number, warning);
        }

        self.note_change_of_hands(before.as_ref(), &asset, stored);
        Ok(Some(asset))
    }

    /// Reports a row that a rule refused. A column fault in the same field replaces the error,
    /// since it names the cause.
    async fn refuse(
        &mut self,
        line: &Line<Row>,
        stored_asset: Option<&Asset>,
        error: Error,
    ) -> Result<()> {
        let mut faults = Vec::new();
        if stored_asset.is_none() {
            faults = self.column_faults.of_new_asset();
        }
        faults.extend(self.holder_column_fault(&line.row).await?);

        if !faults.iter().any(|fault| is_about(&error, &fault.field)) {
            self.import.refuse(line.number, "status", error);
        }
        for fault in faults {
            self.import.add_error(line.number, fault);
        }
        Ok(())
    }

    fn holder_in(&self, row: &Row) -> NamedHolder {
        self.people.holder_in(row, self.table.header())
    }

    async fn holder_column_fault(&mut self, row: &Row) -> Result<Option<FieldError>> {
        let named = self.holder_in(row);
        self.column_faults
            .of_holder(&self.import.unit, self.table, &named)
            .await
    }

    /// Remembers whose clearance must be settled at the end.
    fn note_change_of_hands(
        &mut self,
        before: Option<&Asset>,
        after: &Asset,
        stored: &StoredRecords,
    ) {
        let previous = before.and_then(Asset::answerable);
        if previous == after.answerable() {
            return;
        }

        self.released_people.extend(previous);
        if let Some(id) = after.answerable()
            && let Some(holder) = stored.holders.get(&id)
            && holder.is_terminated
        {
            self.owing_leavers.insert(id);
        }
    }

    async fn settle_clearances(&self) -> Result<()> {
        if !self.import.writes() {
            return Ok(());
        }

        let unit = &self.import.unit;
        for id in self.released_people.union(&self.owing_leavers) {
            let mut holder = unit.lock::<Holder>(*id).await?;
            if self.owing_leavers.contains(id) {
                holder.apply(|holder| Ok(holder.owe_again()))?;
            }
            clearance::settle(unit, &mut holder).await?;
        }
        Ok(())
    }
}

fn is_about(error: &Error, wanted_field: &str) -> bool {
    match error {
        Error::Invalid { field, .. } | Error::NotHeardOf { field, .. } => *field == wanted_field,
        _ => false,
    }
}
