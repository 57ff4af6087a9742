//! The trail of repairs.

use api_types::diagnostics::AuditRecord;
use web::{Listing, Page, Problem, command::Empty};

use crate::{conversions, operator::Operator};

/// Who replayed, discarded, waived, republished or acknowledged what, when and why
#[utoipa::path(
    get,
    path = "/diagnostics/audit",
    responses((status = 200, body = Page<AuditRecord>))
)]
pub(crate) async fn list(
    operator: Operator,
    listing: Listing<Empty>,
) -> Result<Page<AuditRecord>, Problem> {
    let store = &operator.messaging.store;
    let records = store.audit(listing.after()?, listing.limit + 1).await?;
    let total = listing.total(store.count_audit()).await?;

    let mut page = listing.page(records, |record| record.id);
    page.total = total;
    Ok(page.map(conversions::audit_record))
}
