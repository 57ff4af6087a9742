//! The trail of repairs.

use shared_kernel::postgres::AuditRecord;
use web::{Listing, Page, Problem, command::Empty};

use crate::operator::Operator;

/// Who replayed, discarded, waived, republished or acknowledged what, when and why
#[utoipa::path(get, path = "/diagnostics/audit", responses((status = 200, body = Page<AuditRecord>)))]
pub(crate) async fn list(
    operator: Operator,
    listing: Listing<Empty>,
) -> Result<Page<AuditRecord>, Problem> {
    let records = operator
        .messaging
        .store
        .audit(listing.after()?, listing.limit + 1)
        .await?;
    let total = listing
        .total(operator.messaging.store.count_audit())
        .await?;
    Ok(Page {
        total,
        ..listing.page(records, |record| record.id)
    })
}
