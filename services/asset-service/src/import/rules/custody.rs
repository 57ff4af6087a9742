//! Takes an asset to the status and the holder that its row shows.
//!
//! A row shows a state, but an asset changes only by the rules that the routes use. So the row is
//! turned into steps, each with its own event. For example, a row that says "Lost, held by Ada",
//! for an asset that Bob holds, returns the asset, assigns it to Ada, and reports it as lost.
//!
//! A custody ends only if the row clearly says so, since other tools' files often leave the holder
//! out. What a row says and the import does not follow becomes a warning.

use chrono::NaiveDate;
use contracts::asset::LossCondition;
use unit_of_work::{Error, Result, Tracked};

use super::{holder_cells::NamedHolder, row::Row};
use crate::{
    custody::rules::require_start,
    holders::model::{EmployeeId, Holder},
    import::model::StoredRecords,
    inventory::{
        model::{
            Asset,
            AssetStatus::{self, Assigned, Available, Damaged, Lost, Retired, Unavailable},
        },
        rules::lifecycle::Return,
    },
};

/// A row, and what is needed to apply it.
pub struct RowContext<'a> {
    pub row: &'a Row,
    pub stored: &'a mut StoredRecords,
    pub today: NaiveDate,
    pub warnings: &'a mut Vec<Error>,
}

/// Whoever is to answer for the asset.
struct Recipient {
    /// The field that names them.
    field: &'static str,
    holder: Holder,
}

fn changes_hands(asset: &Asset, recipient: Option<&Recipient>) -> bool {
    recipient.is_some_and(|recipient| asset.answerable() != Some(recipient.holder.id))
}

impl RowContext<'_> {
    pub fn apply_custody(&mut self, asset: &mut Tracked<Asset>, named: NamedHolder) -> Result<()> {
        let wanted = self.wanted_status(asset, &named);
        let recipient = self.recipient(asset, wanted, named)?;

        let previous_holder_id = asset.holder_id;
        let begins_custody = changes_hands(asset, recipient.as_ref());
        if wanted != asset.status || begins_custody {
            self.change_status(asset, wanted, recipient)?;
        }

        if !begins_custody {
            self.warn_of_unused_start(asset);
        }
        match asset.holder_id {
            None => self.warn_of_unused_due_date(asset),
            Some(id) if previous_holder_id == Some(id) => self.update_due_date(asset, id)?,
            // A new custody got its due date when it began.
            Some(_) => {}
        }
        Ok(())
    }

    fn wanted_status(&mut self, asset: &Asset, named: &NamedHolder) -> AssetStatus {
        let names_someone = matches!(
            named,
            NamedHolder::Known { .. } | NamedHolder::MatchError(_)
        );
        let Some(cell) = self.row.status else {
            // A holder alone does not bring an asset back into use.
            if names_someone && asset.status == Available {
                return Assigned;
            }
            return asset.status;
        };

        if cell.status == Available && names_someone {
            return Assigned;
        }
        if asset.answerable().is_none() || cell.ends_custody {
            return cell.status;
        }

        let is_unstated = matches!(named, NamedHolder::NotStated { .. });
        let doubt = match cell.status {
            Available | Unavailable if is_unstated => "the file does not say who has it",
            Unavailable if names_someone => "the row names a holder",
            _ => return cell.status,
        };
        let message = format!(
            "is not followed: someone answers for the asset, and {doubt}; \
             to end their custody, give the status Available, or an empty cell for the holder"
        );
        self.warnings.push(Error::invalid("status", message));
        asset.status
    }

    /// The named holder, if the wanted status has one.
    fn recipient(
        &mut self,
        asset: &Asset,
        wanted: AssetStatus,
        named: NamedHolder,
    ) -> Result<Option<Recipient>> {
        // A damaged or retired asset has no holder, whoever had it last.
        let needs_holder =
            wanted == Assigned || self.row.status.is_some_and(|cell| cell.status == Lost);

        match named {
            NamedHolder::Known { field, id } if needs_holder => {
                let holder = self.stored.holders[&id].clone();
                return Ok(Some(Recipient { field, holder }));
            }
            NamedHolder::Known { field, id } => {
                let is_as_stored = wanted == asset.status && asset.answerable() == Some(id);
                if !is_as_stored {
                    self.warnings.push(holder_not_taken(field, wanted));
                }
            }
            NamedHolder::MatchError(error) if needs_holder => return Err(error),
            NamedHolder::MatchError(
                Error::NotHeardOf { field, .. } | Error::Invalid { field, .. },
            ) => {
                self.warnings.push(holder_not_taken(field, wanted));
            }
            NamedHolder::NotStated { hint: Some(hint) } => {
                if wanted == Assigned && asset.status != Assigned {
                    return Err(hint);
                }
                self.warnings.push(hint);
            }
            NamedHolder::MatchError(_)
            | NamedHolder::NotStated { hint: None }
            | NamedHolder::Nobody => {}
        }
        Ok(None)
    }

    fn change_status(
        &mut self,
        asset: &mut Tracked<Asset>,
        wanted: AssetStatus,
        recipient: Option<Recipient>,
    ) -> Result<()> {
        if asset.status == Retired {
            return Err(Error::invalid(
                "status",
                "cannot change: the asset is retired; restore it first",
            ));
        }

        let begins_custody = changes_hands(asset, recipient.as_ref());
        let began_on = match &recipient {
            Some(recipient) if begins_custody => self.earlier_start(asset, &recipient.holder)?,
            _ => None,
        };

        // First the asset becomes Available, unless the last step can start from its status.
        let is_reported_by_holder = matches!(wanted, Lost | Damaged) && !begins_custody;
        match asset.status {
            Assigned if !is_reported_by_holder => {
                Return::on(began_on, self.today).apply_to(asset)?;
            }
            Lost | Damaged | Unavailable if wanted != Retired => {
                asset.apply(Asset::restore)?;
            }
            _ => {}
        }

        // Then it is handed out.
        match recipient {
            Some(recipient) if asset.status == Available => {
                self.assign(asset, &recipient, wanted)?;
                if let Some(day) = began_on {
                    asset.set_effective_on(day, &[])?;
                }
            }
            None if wanted == Assigned => {
                let message = "is required for a deployed asset";
                return Err(Error::required("holderId", message));
            }
            _ => {}
        }

        // Last, it is taken out of use.
        match wanted {
            Lost => asset.apply(|asset| asset.report(LossCondition::Lost))?,
            Damaged => asset.apply(|asset| asset.report(LossCondition::Damaged))?,
            Retired => asset.apply(Asset::retire_unheld)?,
            Unavailable => asset.apply(Asset::withhold)?,
            Available | Assigned => return Ok(()),
        };
        Ok(())
    }

    /// The day on which the new custody began, if that is before today.
    fn earlier_start(&self, asset: &Asset, holder: &Holder) -> Result<Option<NaiveDate>> {
        let Some(day) = self.row.assigned_on else {
            return Ok(None);
        };
        if day > self.today {
            return Err(Error::invalid(
                "assignedOn",
                "is in the future; import the row on the day that the asset is handed over",
            ));
        }

        // A day that belongs to an earlier custody shows that the file is stale.
        let latest = self.stored.custodies.get(&asset.id);
        if let Some(latest) = latest {
            let remedy = "if they have it now, give the day on which they got it, \
                          or empty the cell";
            let began_on = latest.began_on;
            if day < began_on {
                let message =
                    format!("is before {began_on}, when it was last handed out; {remedy}");
                return Err(Error::invalid("assignedOn", message));
            }
            if day == began_on && day < self.today && latest.employee_id == holder.id {
                let message = format!("is that of a custody which has ended; {remedy}");
                return Err(Error::invalid("assignedOn", message));
            }
        }

        require_start(day, latest, self.today)?;
        Ok((day < self.today).then_some(day))
    }

    fn assign(
        &mut self,
        asset: &mut Tracked<Asset>,
        recipient: &Recipient,
        wanted: AssetStatus,
    ) -> Result<()> {
        let Recipient { field, holder } = recipient;
        if holder.erased {
            return Err(Error::invalid(field, "is someone who was erased"));
        }
        if holder.is_voided() {
            let message = "is someone whom the employee service no longer knows";
            return Err(Error::invalid(field, message));
        }

        let agreed = self.agreed_due_date(holder);

        // An asset that is lost fulfils no request. One that has changed was fulfilled by an
        // earlier row.
        let request = match self.stored.requests.get_mut(&holder.id) {
            Some(pending) if wanted == Assigned => pending
                .iter_mut()
                .find(|request| !request.is_changed() && request.is_for(asset)),
            _ => None,
        };
        let request_id = request.as_ref().map(|request| request.id.uuid());

        asset.apply(|asset| asset.record_custody(holder, request_id, agreed))?;
        if let Some(request) = request {
            request.apply(|request| request.fulfil(asset.id))?;
        }
        Ok(())
    }

    /// For an asset that stays with its holder.
    fn update_due_date(&self, asset: &mut Tracked<Asset>, holder_id: EmployeeId) -> Result<()> {
        let has_agreed_day = self.row.agreed_due_on.flatten().is_some();
        if self.row.due_on.is_some() && (self.row.due_on != asset.due_on || has_agreed_day) {
            let holder = &self.stored.holders[&holder_id];
            let agreed = self.agreed_due_date(holder);
            asset.apply(|asset| Ok(asset.agree_due_date(agreed, holder)))?;
        }
        Ok(())
    }

    /// An export's `dueOn` may be only the holder's last day, so it also has `agreedDueOn`. That
    /// cell counts as long as it explains `dueOn`. Otherwise someone has edited `dueOn`.
    fn agreed_due_date(&self, holder: &Holder) -> Option<NaiveDate> {
        match self.row.agreed_due_on {
            Some(agreed) if holder.due_date(agreed) == self.row.due_on => agreed,
            _ => self.row.due_on,
        }
    }

    fn warn_of_unused_start(&mut self, asset: &Asset) {
        let latest = self.stored.custodies.get(&asset.id);
        let began_on = latest.map(|custody| custody.began_on);
        if self.row.assigned_on.is_some() && self.row.assigned_on != began_on {
            self.warnings.push(Error::invalid(
                "assignedOn",
                "is not stored, since no custody begins with this row",
            ));
        }
    }

    fn warn_of_unused_due_date(&mut self, asset: &Asset) {
        if self.row.due_on.is_some() && self.row.due_on != asset.due_on {
            self.warnings.push(Error::invalid(
                "dueOn",
                "is not stored, since nobody holds the asset",
            ));
        }
    }
}

fn holder_not_taken(field: &'static str, status: AssetStatus) -> Error {
    let message =
        format!("is not taken as its holder, since nobody holds an asset that is {status:?}");
    Error::invalid(field, message)
}
