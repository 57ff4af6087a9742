//! Skips a clean text that the database cannot store.

use sea_orm::DatabaseTransaction;
use unit_of_work::{Error, Result};
use uuid::Uuid;

/// Ends the savepoint in which a text was written. A database that is not UTF8 may lack a character
/// of the clean form, and that must not stop the upgrade. `id` is for the log.
pub(super) async fn keep_if_storable(
    savepoint: DatabaseTransaction,
    result: Result<()>,
    id: Option<Uuid>,
) -> Result<()> {
    match result {
        Ok(()) => Ok(savepoint.commit().await?),
        Err(Error::Invalid {
            code: "unstorable_text",
            ..
        }) => {
            tracing::warn!(
                ?id,
                "a text stays as it was, since the database's encoding cannot store its clean form"
            );
            Ok(savepoint.rollback().await?)
        }
        Err(error) => Err(error),
    }
}
