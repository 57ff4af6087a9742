//! What this database's witnesses know of it, for an application that holds decisions back until
//! they have confirmed it. `sql/links.sql` explains the links and their tokens.

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, FromQueryResult, Statement};

const PRODUCER_LINKS: &str = "
    SELECT peer AS producer,
           token,
           heard_at,
           is_named AND peer_database IS NOT NULL AS has_met,
           peer IN (
               SELECT unnest(outbox_unheard_witnesses(true) || inbox_unhealed_sources(service))
           ) AS is_resending
    FROM outbox_links
    WHERE side = 'Consumer'
    ORDER BY peer";

/// How this database stands with one of the producers whose events it consumes.
#[derive(Clone, Debug, FromQueryResult)]
#[non_exhaustive]
pub struct ProducerLink {
    /// The producer's name.
    pub producer: String,

    /// The last token that it was given. A link's tokens only grow, unless the database goes back.
    pub token: DateTime<Utc>,

    /// The newest token that it has echoed with nothing more to tell.
    pub heard_at: Option<DateTime<Utc>>,

    /// Whether it is still a witness, and has met this database.
    pub has_met: bool,

    /// Whether it has yet to send again what a rewind took, or its events have become dead letters
    /// since.
    pub is_resending: bool,
}

/// The links to all producers, in the order of their names.
///
/// # Errors
/// If the database is away.
pub async fn producer_links(db: &impl ConnectionTrait) -> Result<Vec<ProducerLink>, DbErr> {
    let statement = Statement::from_sql_and_values(DbBackend::Postgres, PRODUCER_LINKS, []);
    ProducerLink::find_by_statement(statement).all(db).await
}

/// Whether the witnesses know another database in this one's place.
///
/// If so, that does not end before the transaction does. So the healing that follows sees whatever
/// the transaction has held back.
///
/// # Errors
/// If the database is away.
pub async fn is_foreign(transaction: &DatabaseTransaction) -> Result<bool, DbErr> {
    let locked = transaction
        .execute_unprepared("SELECT FROM outbox_rewinds WHERE status = 'Foreign' FOR SHARE")
        .await?;
    Ok(locked.rows_affected() > 0)
}
