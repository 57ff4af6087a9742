//! Takes an asset to the status and the holder in its row, by the same rules as the routes.

use chrono::NaiveDate;
use contracts::asset::LossCondition;
use unit_of_work::{Error, Result, Tracked};

use super::{known::Known, people::Named, row::Row};
use crate::{
    db::asset::Status::{self, Assigned, Available, Damaged, Lost, Retired, Unavailable},
    domain::{Asset, Holder, Return, custody::require_start},
};

pub struct Step<'a> {
    pub row: &'a Row,
    pub known: &'a mut Known,
    pub today: NaiveDate,
    pub warnings: &'a mut Vec<Error>,
}

impl Step<'_> {
    pub fn take(&mut self, asset: &mut Tracked<Asset>, named: Named) -> Result<()> {
        let wanted = self.wanted(asset, &named);
        // A damaged or retired asset has no holder, whoever had it last.
        let needs_holder =
            wanted == Assigned || self.row.status.is_some_and(|said| said.status == Lost);
        let holder = match named {
            Named::Holder(field, id) if needs_holder => {
                Some((field, self.known.holders[&id].clone()))
            }
            Named::Unclear(error) if needs_holder => return Err(error),
            Named::Silent(Some(sign)) if wanted == Assigned && asset.status != Assigned => {
                return Err(sign);
            }
            Named::Silent(Some(sign)) => {
                self.warnings.push(sign);
                None
            }
            Named::Holder(field, id) => {
                if wanted != asset.status || asset.answerable() != Some(id) {
                    self.warnings.push(holder_not_taken(field, wanted));
                }
                None
            }
            Named::Unclear(Error::NotHeardOf { field, .. } | Error::Invalid { field, .. }) => {
                self.warnings.push(holder_not_taken(field, wanted));
                None
            }
            _ => None,
        };
        let changes_hands = holder
            .as_ref()
            .is_some_and(|(_, holder)| asset.answerable() != Some(holder.id));
        let was_held_by = asset.holder_id;
        if wanted != asset.status || changes_hands {
            self.change(asset, wanted, holder, changes_hands)?;
        }
        self.warn_of_unused_dates(asset, changes_hands);
        match asset
            .holder_id
            .filter(|id| Some(*id) == was_held_by)
            .map(|id| &self.known.holders[&id])
        {
            Some(holder)
                if self.row.due_on.is_some()
                    && (self.row.due_on != asset.due_on || self.is_agreed_given()) =>
            {
                asset
                    .apply(|asset| Ok(asset.agree_due_date(self.agreed(holder), holder)))
                    .map(drop)
            }
            _ => Ok(()),
        }
    }

    fn warn_of_unused_dates(&mut self, asset: &Asset, changes_hands: bool) {
        let began_on = self
            .known
            .custodies
            .get(&asset.id)
            .map(|latest| latest.began_on);
        if !changes_hands && self.row.assigned_on.is_some() && self.row.assigned_on != began_on {
            self.warnings.push(Error::invalid(
                "assignedOn",
                "is not stored, since no custody begins with this row",
            ));
        }
        if asset.holder_id.is_none() && self.row.due_on.is_some() && self.row.due_on != asset.due_on
        {
            self.warnings.push(Error::invalid(
                "dueOn",
                "is not stored, since nobody holds the asset",
            ));
        }
    }

    fn wanted(&mut self, asset: &Asset, named: &Named) -> Status {
        let names_someone = matches!(named, Named::Holder(..) | Named::Unclear(_));
        let Some(said) = self.row.status else {
            // A holder alone does not bring an asset back into use.
            return if names_someone && asset.status == Available {
                Assigned
            } else {
                asset.status
            };
        };
        let reason = match (said.status, named) {
            (Available, _) if names_someone => return Assigned,
            _ if asset.answerable().is_none() || said.ends_custody => return said.status,
            (Available | Unavailable, Named::Silent(_)) => "the file does not say who has it",
            (Unavailable, _) if names_someone => "the row names a holder",
            _ => return said.status,
        };
        let way =
            "to end their custody, give the status Available, or an empty cell for the holder";
        self.warnings.push(Error::invalid(
            "status",
            format!("is not followed: someone answers for the asset, and {reason}; {way}"),
        ));
        asset.status
    }

    fn change(
        &mut self,
        asset: &mut Tracked<Asset>,
        wanted: Status,
        holder: Option<(&'static str, Holder)>,
        changes_hands: bool,
    ) -> Result<()> {
        if asset.status == Retired {
            return Err(Error::invalid(
                "status",
                "cannot change: the asset is retired; restore it first",
            ));
        }
        let keeps_custody = matches!(wanted, Lost | Damaged) && !changes_hands;
        let began = holder
            .as_ref()
            .filter(|_| changes_hands)
            .map(|(_, holder)| self.backdated(asset, holder))
            .transpose()?
            .flatten();
        match asset.status {
            Assigned if !keeps_custody => Return::on(began, self.today).apply_to(asset)?,
            Lost | Damaged | Unavailable if wanted != Retired => drop(asset.apply(Asset::restore)?),
            _ => {}
        }
        match holder {
            Some((field, holder)) if asset.status == Available => {
                self.assign(asset, field, &holder, wanted)?;
                began.map_or(Ok(()), |day| asset.count_from(day, &[]))?;
            }
            None if wanted == Assigned => {
                return Err(Error::invalid(
                    "holderId",
                    "is required for a deployed asset",
                ));
            }
            _ => {}
        }
        match wanted {
            Lost => asset.apply(|asset| asset.report(LossCondition::Lost)),
            Damaged => asset.apply(|asset| asset.report(LossCondition::Damaged)),
            Retired => asset.apply(|asset| asset.retire(false)),
            Unavailable => asset.apply(Asset::withhold),
            Available | Assigned => Ok(false),
        }
        .map(drop)
    }

    /// The day on which a new custody began, if before today. One from before the latest shows that
    /// the file is stale.
    fn backdated(&self, asset: &Asset, holder: &Holder) -> Result<Option<NaiveDate>> {
        let Some(day) = self.row.assigned_on else {
            return Ok(None);
        };
        let way = "if they have it now, give the day on which they got it, or empty the cell";
        let message = match self.known.custodies.get(&asset.id) {
            _ if day > self.today => {
                "is in the future; import the row on the day that the asset is handed over"
                    .to_owned()
            }
            Some(latest) if day < latest.began_on => {
                format!(
                    "is before {}, when it was last handed out; {way}",
                    latest.began_on
                )
            }
            Some(latest)
                if day == latest.began_on
                    && day < self.today
                    && latest.employee_id == holder.id =>
            {
                format!("is that of a custody which has ended; {way}")
            }
            latest => {
                require_start(day, latest, self.today)?;
                return Ok(Some(day).filter(|day| *day < self.today));
            }
        };
        Err(Error::invalid("assignedOn", message))
    }

    fn assign(
        &mut self,
        asset: &mut Tracked<Asset>,
        field: &'static str,
        holder: &Holder,
        wanted: Status,
    ) -> Result<()> {
        if holder.erased {
            return Err(Error::invalid(field, "is someone who was erased"));
        }
        if holder.is_voided() {
            return Err(Error::invalid(
                field,
                "is someone whom the employee service no longer knows",
            ));
        }
        let agreed = self.agreed(holder);
        let pending = self
            .known
            .requests
            .get_mut(&holder.id)
            .into_iter()
            .flatten();
        let request = pending
            .filter(|_| wanted == Assigned)
            .find(|request| !request.is_changed() && request.is_for(asset));
        asset.apply(|asset| {
            asset.record_custody(holder, request.as_ref().map(|request| request.id), agreed)
        })?;
        request.map_or(Ok(()), |request| {
            request.apply(|request| request.fulfil(asset.id)).map(drop)
        })
    }

    fn is_agreed_given(&self) -> bool {
        self.row.agreed_due_on.flatten().is_some()
    }

    /// An export's due date that is only the holder's last day was never agreed.
    fn agreed(&self, holder: &Holder) -> Option<NaiveDate> {
        let explains = |agreed: &Option<NaiveDate>| {
            agreed.iter().chain(&holder.last_day).min() == self.row.due_on.as_ref()
        };
        self.row
            .agreed_due_on
            .filter(explains)
            .unwrap_or(self.row.due_on)
    }
}

fn holder_not_taken(field: &'static str, status: Status) -> Error {
    Error::invalid(
        field,
        format!("is not taken as its holder, since nobody holds an asset that is {status:?}"),
    )
}
