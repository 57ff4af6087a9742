//! An application's stages.
//!
//! The usual way is Applied, Screening, Interviewing, Offered, OfferAccepted and Hired, though the
//! stages before the offer may be skipped. Until the hire, it can be Rejected or Withdrawn, and
//! then reopened at the stage that it had reached.

use api_types::recruitment::Money;
use chrono::NaiveDate;
use unit_of_work::{Error, Result};

use super::events::Change;
use crate::{
    applications::model::{
        Application, ApplicationId,
        ApplicationStatus::{
            self, Applied, Hired, Interviewing, OfferAccepted, Offered, Rejected, Screening,
            Withdrawn,
        },
        Offer,
    },
    candidates::model::Candidate,
    openings::model::Opening,
};

/// The statuses of an application that is still under way.
pub const LIVE: &[ApplicationStatus] = &[Applied, Screening, Interviewing, Offered, OfferAccepted];

impl Application {
    pub fn submit(
        id: ApplicationId,
        opening: &Opening,
        candidate: &Candidate,
    ) -> Result<(Self, Change)> {
        opening.require_open()?;
        candidate.require_not_erased()?;

        let application = Self {
            id,
            opening_id: opening.id,
            candidate_id: candidate.id,
            ..Self::default()
        };
        Ok((application, Change::Submitted))
    }

    /// Sets the status, if it is one of `from`. `action` names the step in the refusal.
    pub fn advance(
        &mut self,
        from: &[ApplicationStatus],
        to: ApplicationStatus,
        action: &str,
    ) -> Result<()> {
        Error::require(self.status, from, action)?;
        self.status = to;
        Ok(())
    }

    pub fn screen(&mut self) -> Result<Change> {
        self.advance(&[Applied], Screening, "screen")?;
        Ok(Change::Screened)
    }

    pub fn salary(&self) -> Option<Money> {
        self.offer.as_ref()?.salary.clone()
    }

    /// The offer replaces any earlier one, and must be accepted anew.
    pub fn extend_offer(&mut self, offer: Offer, opening: &Opening) -> Result<Change> {
        self.advance(LIVE, Offered, "make an offer")?;
        opening.require_not_cancelled()?;
        self.offer = Some(offer.clone());
        Ok(Change::OfferExtended(offer))
    }

    pub fn accept_offer(&mut self, today: NaiveDate) -> Result<Change> {
        self.advance(&[Offered], OfferAccepted, "accept an offer")?;
        if let Some(offer) = &self.offer
            && let Some(expires_on) = offer.expires_on
            && expires_on < today
        {
            let message = format!("the offer expired on {expires_on}");
            return Err(Error::conflict("offer_expired", message));
        }
        Ok(Change::OfferAccepted)
    }

    pub fn decline_offer(&mut self) -> Result<Change> {
        self.advance(&[Offered], Withdrawn, "decline an offer")?;
        Ok(Change::OfferDeclined)
    }

    pub fn reject(&mut self, reason: Option<String>) -> Result<Change> {
        self.advance(LIVE, Rejected, "reject")?;
        self.reason = reason;
        Ok(Change::Rejected)
    }

    pub fn withdraw(&mut self) -> Result<Change> {
        if self.status == Hired {
            return Err(Error::conflict(
                "illegal_transition",
                "cannot withdraw: the status is Hired; rescind the hire instead",
            ));
        }
        self.advance(LIVE, Withdrawn, "withdraw")?;
        Ok(Change::Withdrawn)
    }

    /// `stage` is the last status that it had while it was live.
    pub fn reopen(&mut self, stage: ApplicationStatus) -> Result<Change> {
        self.advance(&[Rejected, Withdrawn], stage, "reopen")?;
        if self.erased {
            return Err(Error::erased("candidate"));
        }
        if self.hire.is_some() && !self.declined_by_hr {
            return Err(Error::conflict(
                "illegal_transition",
                "cannot reopen: its hire was rescinded; submit a new application for the candidate",
            ));
        }

        self.hire = None;
        self.declined_by_hr = false;
        self.reason = None;
        Ok(Change::Reopened)
    }

    /// A reason is about the candidate, so an erased candidate's application can have none.
    pub fn require_reason_allowed(&self, reason: Option<&str>) -> Result<()> {
        if self.erased && reason.is_some() {
            return Err(Error::conflict(
                "erased",
                "the candidate was erased, so no reason can be kept; leave it out",
            ));
        }
        Ok(())
    }
}
