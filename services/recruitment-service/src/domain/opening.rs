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
    SeatFreed,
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
    /// Lowering it to the seats already taken fills the opening, and raising it opens a Filled one.
    #[serde(default, deserialize_with = "present")]
    #[garde(range(min = 1, max = 100_000))]
    #[schema(nullable = false, minimum = 1, maximum = 100_000)]
    headcount: Option<i32>,
}

impl Opening {
    pub fn draft(
        id: OpeningId,
        title: String,
        department: Option<String>,
        headcount: i32,
    ) -> (Self, Change) {
        (
            Self {
                id,
                title,
                department,
                headcount,
                ..Self::default()
            },
            Change::Drafted,
        )
    }

    pub fn edit(&mut self, changes: OpeningPatch) -> Result<Change> {
        patch(&mut self.title, changes.title);
        patch_optional(&mut self.department, changes.department);
        let Some(headcount) = changes
            .headcount
            .filter(|headcount| *headcount != self.headcount)
        else {
            return Ok(Change::Updated);
        };
        Error::require(
            self.status,
            &[Draft, Open, OnHold, Filled],
            "change the headcount",
        )?;
        if headcount < self.hired {
            let message = format!(
                "{} seats are already taken; rescind a hire first",
                self.hired
            );
            return Err(Error::conflict("headcount_below_hires", message));
        }
        self.headcount = headcount;
        if self.status == Filled {
            self.status = Open;
            return Ok(Change::Published);
        }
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
        let way = match self.status {
            Open => return Ok(()),
            Draft | OnHold => "publish it first",
            Filled => "raise its headcount, or rescind a hire",
            Cancelled => "draft a new one",
        };
        Err(Error::conflict(
            "opening_not_open",
            format!("the opening is {:?}; {way}", self.status),
        ))
    }

    pub fn require_not_cancelled(&self) -> Result<()> {
        if self.status == Cancelled {
            self.require_open()
        } else {
            Ok(())
        }
    }

    pub fn take_seat(&mut self) -> Result<Change> {
        self.require_open().map(|()| self.count_seat())
    }

    pub(super) fn count_seat(&mut self) -> Change {
        self.hired += 1;
        self.close_if_full().unwrap_or(Change::SeatTaken)
    }

    /// Nobody has asked for new applications, so a Filled opening waits for a recruiter.
    pub(super) fn free_seat(&mut self) -> Change {
        self.hired -= 1;
        if self.status == Filled {
            self.status = OnHold;
        }
        Change::SeatFreed
    }

    pub(super) fn reopen_seat(&mut self) -> Change {
        self.hired -= 1;
        if self.status != Filled {
            return Change::SeatFreed;
        }
        self.status = Open;
        Change::Published
    }

    fn close_if_full(&mut self) -> Option<Change> {
        (self.hired == self.headcount && self.status != Cancelled).then(|| {
            self.status = Filled;
            Change::Closed(OpeningOutcome::Filled)
        })
    }
}

impl Aggregate for Opening {
    const KIND: &'static str = "opening";
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let opening_id = self.id.uuid();
        let title = self.title.clone();
        match *change {
            Change::Published => announce(OpeningPublished {
                opening_id,
                title,
                department: self.department.clone(),
                headcount: self.headcount,
            }),
            Change::Closed(status) => announce(OpeningClosed {
                opening_id,
                title,
                status,
            }),
            Change::Drafted
            | Change::Updated
            | Change::Held
            | Change::SeatTaken
            | Change::SeatFreed => None,
        }
    }

    fn refresh_keys(&mut self) {
        self.search_text = text::searchable([Some(&self.title), self.department.as_ref()]);
    }
}
