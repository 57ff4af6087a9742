//! Every incoming event goes to the end of its tenant's feed. One that tells of an erasure also
//! redacts those before it.

use contracts::{EMPLOYEE, RECRUITMENT};
use service_host::Unit;
use shared_kernel::Envelope;
use unit_of_work::Result;

use crate::{
    db::{
        deliveries, feed,
        hires::{self, Hire},
        producers,
    },
    domain::Filing,
    sending::FRESH_FOR,
};

pub async fn append(unit: Unit, events: Vec<Envelope>) -> Result<()> {
    let filings = Vec::from_iter(events.iter().map(Filing::of));
    let entries = Vec::from_iter(events.into_iter().zip(filings));
    // What follows an erasure must find its tombstone.
    for run in entries.split_inclusive(|(_, filing)| filing.is_erased) {
        feed::append(&unit, run).await?;
        let applications = run
            .iter()
            .filter(|(_, filing)| filing.topic == RECRUITMENT.topic);
        let hires = applications.map(|(event, filing)| Hire {
            application_id: event.aggregate_id,
            candidate_id: filing.person_id,
        });
        for hire in hires::erased_among(&unit, hires.collect()).await? {
            hire.redact(&unit).await?;
        }
        if let Some((event, filing)) = run.last().filter(|(_, filing)| filing.is_erased) {
            erase(&unit, event, filing).await?;
        }
    }
    Ok(())
}

async fn erase(unit: &Unit, event: &Envelope, filing: &Filing) -> Result<()> {
    let (mut aggregates, redaction) = filing.erasure(event)?;
    // The feed may have applications that a rewind took from recruitment, which the erasure then
    // cannot name.
    aggregates.extend(feed::aggregates_of(unit, filing).await?);
    unit.redact(&aggregates, &redaction).await?;
    producers::have_witnessed(unit).await?;
    let mut redacted = feed::redact(unit, filing).await?;
    if filing.topic == EMPLOYEE.topic {
        for hire in hires::erase_those_of(unit, filing.person_id).await? {
            redacted += hire.redact(unit).await?;
            aggregates.push(hire.application_id);
        }
    }
    // A sender may have read one of them just now. What it has not sent by the commit, it must read
    // again.
    if redacted > 0 {
        deliveries::outwait_senders(unit, aggregates, FRESH_FOR * 3 / 2).await
    } else {
        Ok(())
    }
}
