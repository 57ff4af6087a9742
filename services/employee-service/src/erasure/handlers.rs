//! Recruitment's events about erasures.

use contracts::recruitment::{CandidateErased, ErasureReported};
use service_host::Unit;
use shared_kernel::Envelope;
use unit_of_work::Result;

use super::{erasing, queries};

/// An employee whom the candidate became is erased by a request of their own.
pub async fn candidate_erased(unit: Unit, envelope: Envelope<CandidateErased>) -> Result<()> {
    let event = &envelope.data;
    erasing::candidate(&unit, event.candidate_id, &event.application_ids).await
}

pub async fn erasure_reported(unit: Unit, envelope: Envelope<ErasureReported>) -> Result<()> {
    queries::proof::save_report(&unit, &envelope).await
}
