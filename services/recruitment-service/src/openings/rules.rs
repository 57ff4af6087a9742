//! An opening's statuses, and the count of its seats.
//!
//! A Draft is published to become Open, and only an Open opening takes applications and hires. It
//! becomes Filled by itself when its last seat is taken. A recruiter may put it OnHold, or cancel
//! it.

use api_types::{
    recruitment::OpeningPatch,
    values::{patch, patch_optional},
};
use contracts::recruitment::{OpeningClosed, OpeningOutcome, OpeningPublished};
use unit_of_work::{
    Aggregate, Announcement, Cleanable, Error, Result, announce,
    stored_text::{clean_optional, clean_required},
    text,
};

use super::model::{
    Opening, OpeningId,
    OpeningStatus::{Cancelled, Draft, Filled, OnHold, Open},
};

/// A change that raises no event is stored in the history under its variant's name.
#[derive(Debug)]
pub enum OpeningChange {
    Drafted,
    Updated,
    Published,
    Held,
    SeatTaken,
    SeatFreed,
    Closed(OpeningOutcome),
}

impl Opening {
    pub fn draft(
        id: OpeningId,
        title: String,
        department: Option<String>,
        headcount: i32,
    ) -> (Self, OpeningChange) {
        let opening = Self {
            id,
            title,
            department,
            headcount,
            ..Self::default()
        };
        (opening, OpeningChange::Drafted)
    }

    pub fn edit(&mut self, changes: OpeningPatch) -> Result<OpeningChange> {
        patch(&mut self.title, changes.title);
        patch_optional(&mut self.department, changes.department);

        match changes.headcount {
            Some(headcount) if headcount != self.headcount => self.change_headcount(headcount),
            _ => Ok(OpeningChange::Updated),
        }
    }

    fn change_headcount(&mut self, headcount: i32) -> Result<OpeningChange> {
        let not_cancelled = [Draft, Open, OnHold, Filled];
        Error::require(self.status, &not_cancelled, "change the headcount")?;
        if headcount < self.hired {
            let hired = self.hired;
            let message = format!("{hired} seats are already taken; rescind a hire first");
            return Err(Error::conflict("headcount_below_hires", message));
        }

        self.headcount = headcount;
        if self.status == Filled {
            self.status = Open;
            return Ok(OpeningChange::Published);
        }
        Ok(self.close_if_full().unwrap_or(OpeningChange::Updated))
    }

    pub fn publish(&mut self) -> Result<OpeningChange> {
        Error::require(self.status, &[Draft, OnHold], "publish")?;
        self.status = Open;
        Ok(OpeningChange::Published)
    }

    pub fn hold(&mut self) -> Result<OpeningChange> {
        Error::require(self.status, &[Open], "hold")?;
        self.status = OnHold;
        Ok(OpeningChange::Held)
    }

    pub fn cancel(&mut self) -> Result<OpeningChange> {
        Error::require(self.status, &[Draft, Open, OnHold], "cancel")?;
        self.status = Cancelled;
        Ok(OpeningChange::Closed(OpeningOutcome::Cancelled))
    }

    pub fn require_open(&self) -> Result<()> {
        let remedy = match self.status {
            Open => return Ok(()),
            Draft | OnHold => "publish it first",
            Filled => "raise its headcount, or rescind a hire",
            Cancelled => "draft a new one",
        };
        let message = format!("the opening is {:?}; {remedy}", self.status);
        Err(Error::conflict("opening_not_open", message))
    }

    pub fn require_not_cancelled(&self) -> Result<()> {
        if self.status == Cancelled {
            return self.require_open();
        }
        Ok(())
    }

    /// For a new hire.
    pub fn take_seat(&mut self) -> Result<OpeningChange> {
        self.require_open()?;
        Ok(self.count_seat())
    }

    /// Takes a seat whatever the status, for someone who has come after all.
    pub fn count_seat(&mut self) -> OpeningChange {
        self.hired += 1;
        self.close_if_full().unwrap_or(OpeningChange::SeatTaken)
    }

    /// For someone who never came. Nobody has asked for new applications, so a Filled opening goes
    /// OnHold and waits for a recruiter.
    pub fn free_seat(&mut self) -> OpeningChange {
        self.hired -= 1;
        if self.status == Filled {
            self.status = OnHold;
        }
        OpeningChange::SeatFreed
    }

    /// For a hire that was rescinded or declined. A Filled opening is Open again.
    pub fn reopen_seat(&mut self) -> OpeningChange {
        self.hired -= 1;
        if self.status != Filled {
            return OpeningChange::SeatFreed;
        }
        self.status = Open;
        OpeningChange::Published
    }

    fn close_if_full(&mut self) -> Option<OpeningChange> {
        if self.hired != self.headcount || self.status == Cancelled {
            return None;
        }
        self.status = Filled;
        Some(OpeningChange::Closed(OpeningOutcome::Filled))
    }
}

impl Aggregate for Opening {
    const KIND: &'static str = "opening";
    type Change = OpeningChange;

    fn announcement(&self, change: &OpeningChange) -> Option<Announcement> {
        let opening_id = self.id.uuid();
        let title = self.title.clone();
        match *change {
            OpeningChange::Published => announce(OpeningPublished {
                opening_id,
                title,
                department: self.department.clone(),
                headcount: self.headcount,
            }),
            OpeningChange::Closed(status) => announce(OpeningClosed {
                opening_id,
                title,
                status,
            }),
            OpeningChange::Drafted
            | OpeningChange::Updated
            | OpeningChange::Held
            | OpeningChange::SeatTaken
            | OpeningChange::SeatFreed => None,
        }
    }

    fn refresh_keys(&mut self) {
        self.search_text = text::searchable([Some(&self.title), self.department.as_ref()]);
    }
}

impl Cleanable for Opening {
    fn clean_texts(&mut self) {
        clean_required(&mut self.title);
        clean_optional(&mut self.department);
    }
}
