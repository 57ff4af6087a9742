//! The one handler, which takes a batch of any events.

use contracts::{EMPLOYEE, RECRUITMENT};
use service_host::Unit;
use shared_kernel::Envelope;
use unit_of_work::Result;

use super::{
    queries::{self, Hire},
    rules::NewEntry,
};
use crate::{
    confirmation::queries::request_checks,
    webhooks::{queries::leases::wait_for_senders, sending::CLAIM_LIFETIME},
};

pub async fn append(unit: Unit, events: Vec<Envelope>) -> Result<()> {
    let entries: Vec<NewEntry> = events.into_iter().map(NewEntry::new).collect();

    // The batch is cut after each erasure, since what follows must find its tombstone.
    for chunk in entries.split_inclusive(|entry| entry.is_erased) {
        queries::append(&unit, chunk).await?;
        redact_erased_hires(&unit, chunk).await?;
        if let Some(last) = chunk.last()
            && last.is_erased
        {
            erase(&unit, last).await?;
        }
    }
    Ok(())
}

/// An application's event may come after the erasure of the employee that it led to.
async fn redact_erased_hires(unit: &Unit, entries: &[NewEntry]) -> Result<()> {
    let hires = entries
        .iter()
        .filter(|entry| entry.topic == RECRUITMENT.topic)
        .map(|entry| Hire {
            application_id: entry.event.aggregate_id,
            candidate_id: entry.person_id,
        })
        .collect();

    for hire in queries::erased_among(unit, hires).await? {
        queries::redact_hire(unit, &hire).await?;
    }
    Ok(())
}

async fn erase(unit: &Unit, entry: &NewEntry) -> Result<()> {
    let redaction = entry.redaction()?;
    let mut aggregate_ids = entry.erased_aggregates();
    // The feed may have applications that a rewind took from recruitment, which the erasure then
    // cannot name.
    aggregate_ids.extend(queries::aggregates_of_person(unit, entry).await?);
    unit.redact(&aggregate_ids, &redaction).await?;
    request_checks(unit).await?;

    let mut redacted_count = queries::redact_person(unit, entry).await?;
    if entry.topic == EMPLOYEE.topic {
        for hire in queries::mark_hires_erased(unit, entry.person_id).await? {
            redacted_count += queries::redact_hire(unit, &hire).await?;
            aggregate_ids.push(hire.application_id);
        }
    }

    // A sender may just have claimed one of those entries. The commit waits until that claim has
    // run out, so that whatever is sent after the commit is read anew.
    if redacted_count > 0 {
        wait_for_senders(unit, aggregate_ids, CLAIM_LIFETIME * 3 / 2).await?;
    }
    Ok(())
}
