//! A job with a number of seats.

use contracts::recruitment::{OpeningClosed, OpeningOutcome, OpeningPublished};
use garde::Validate;
use serde::Deserialize;
use unit_of_work::{
    Aggregate, Announcement, Error, Result, announce, text,
    values::{Name, patch, patch_optional, present},
};
use utoipa::ToSchema;

use super::{Opening, OpeningId};
use crate::db::opening::Status::{Cancelled, Draft, Filled, OnHold, Open};

#[derive(Debug)]
pub enum Change {
    Drafted,
    Updated,
    Published,
    Held,
    SeatTaken,
    Closed(OpeningOutcome),
}

/// The fields to change. `null` clears one.
#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"headcount": 2}))]
pub struct OpeningPatch {
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    title: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    department: Option<Option<Name>>,
    /// Lowering it to the seats already taken fills the opening.
    #[serde(default, deserialize_with = "present")]
    #[garde(range(min = 1, max = 100_000))]
    #[schema(nullable = false, minimum = 1, maximum = 100_000)]
    headcount: Option<i32>,
}

impl Opening {
    pub fn draft(id: OpeningId, title: String, department: Option<String>, headcount: i32) -> (Self, Change) {
        (Self { id, title, department, headcount, ..Self::default() }, Change::Drafted)
    }

    pub fn edit(&mut self, changes: OpeningPatch) -> Result<Change> {
        patch(&mut self.title, changes.title);
        patch_optional(&mut self.department, changes.department);
        let Some(headcount) = changes.headcount.filter(|headcount| *headcount != self.headcount) else {
            return Ok(Change::Updated);
        };
        Error::require(self.status, &[Draft, Open, OnHold], "change the headcount")?;
        if headcount < self.hired {
            return Err(Error::conflict("headcount_below_hires", format!("{} seats are already taken", self.hired)));
        }
        self.headcount = headcount;
        Ok(self.close_if_full().unwrap_or(Change::Updated))
    }

    pub fn publish(&mut self) -> Result<Change> {
        Error::require(self.status, &[Draft, OnHold], "publish")?;
        self.status = Open;
        Ok(Change::Published)
    }

    pub fn hold(&mut self) -> Result<Change> {
        Error::require(self.status, &[Open], "hold")?;
        self.status = OnHold;
        Ok(Change::Held)
    }

    pub fn cancel(&mut self) -> Result<Change> {
        Error::require(self.status, &[Draft, Open, OnHold], "cancel")?;
        self.status = Cancelled;
        Ok(Change::Closed(OpeningOutcome::Cancelled))
    }

    pub fn require_open(&self) -> Result<()> {
        if self.status == Open {
            Ok(())
        } else {
            Err(Error::conflict("opening_not_open", format!("the opening is {:?}", self.status)))
        }
    }

    pub fn take_seat(&mut self) -> Result<Change> {
        self.require_open()?;
        self.hired += 1;
        Ok(self.close_if_full().unwrap_or(Change::SeatTaken))
    }

    fn close_if_full(&mut self) -> Option<Change> {
        (self.hired == self.headcount).then(|| {
            self.status = Filled;
            Change::Closed(OpeningOutcome::Filled)
        })
    }
}

impl Aggregate for Opening {
    const KIND: &'static str = "opening";
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let (opening_id, title) = (self.id.uuid(), self.title.clone());
        match *change {
            Change::Published => announce(OpeningPublished {
                opening_id,
                title,
                department: self.department.clone(),
                headcount: self.headcount,
            }),
            Change::Closed(status) => announce(OpeningClosed { opening_id, title, status }),
            Change::Drafted | Change::Updated | Change::Held | Change::SeatTaken => None,
        }
    }

    fn refresh_keys(&mut self) {
        self.search_text = text::searchable([Some(&self.title), self.department.as_ref()]);
    }
}
