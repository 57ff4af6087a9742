//! Every incoming event goes to the end of its tenant's feed. One that tells of an erasure also redacts those before it.

use service_host::Unit;
use shared_kernel::Envelope;
use unit_of_work::Result;

use crate::{
    db::{deliveries, feed},
    domain::Filing,
    sending::FRESH_FOR,
};

pub async fn append(unit: Unit, event: Envelope) -> Result<()> {
    let filing = Filing::of(&event);
    feed::append(&unit, &event, &filing).await?;
    let Some((mut aggregates, redaction)) = filing.erasure(&event)? else { return Ok(()) };
    // The feed may have applications that a rewind took from recruitment, which the erasure then cannot name.
    aggregates.extend(feed::aggregates_of(&unit, &filing).await?);
    unit.redact(&aggregates, &redaction).await?;
    // A sender may have read one of them just now. What it has not sent by the commit, it must read again.
    if feed::redact(&unit, &filing).await? > 0 && deliveries::hold_senders(&unit, aggregates).await? {
        tokio::time::sleep(FRESH_FOR * 3 / 2).await;
    }
    Ok(())
}
