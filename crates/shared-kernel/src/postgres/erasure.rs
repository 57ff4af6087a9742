//! Erasing a person from stored events, in the transaction that erases them from the application's
//! own tables.
//!
//! The rules are the functions in `sql/redaction.sql` and `sql/proofs.sql`.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement, TryGetable};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    error::Error,
    outbox::Outbox,
    redaction::{Proof, Redaction},
};

/// Redacts these aggregates' events, both those in the outbox and the inbox's dead letters, and
/// removes their errors. Any that were Failed or DeadLettered in the outbox are Pending again.
///
/// A permanent tombstone does the same to dead letters and receipts that come later. Events that
/// are staged later are not touched. Hold the aggregates' row locks, and call it last: the relay
/// waits from here until the commit.
///
/// # Errors
/// If the database is away, or a lock is not free within the transaction's `lock_timeout`.
pub async fn redact(
    transaction: &DatabaseTransaction,
    aggregates: &[Uuid],
    redaction: &Redaction,
) -> Result<(), Error> {
    let rule = json!(redaction).to_string();
    let call = statement(
        "SELECT outbox_redact($1, $2::text::jsonb)",
        [aggregates.to_vec().into(), rule.into()],
    );
    transaction.execute_raw(call).await?;
    Ok(())
}

/// Whether an aggregate has a tombstone. A handler asks before it stores anything, since an older
/// event can arrive after the erasure. The answer holds until the transaction ends.
///
/// # Errors
/// As [`redact`].
pub async fn is_redacted(
    transaction: &DatabaseTransaction,
    aggregate: Uuid,
) -> Result<bool, Error> {
    let query = statement(
        "SELECT outbox_tombstone($1) IS NOT NULL",
        [aggregate.into()],
    );
    let has_tombstone: Vec<bool> = first_column(transaction, query).await?;
    Ok(has_tombstone.contains(&true))
}

/// Makes the receipts of the events that were just staged for an aggregate, from `from_version` on,
/// its erasure's [`proof`].
///
/// It also awaits each named consumer that may have heard of the person: one that takes any of the
/// `earlier_types`, or was owed a stored event of this aggregate or of the `related` ones.
///
/// # Errors
/// If the database is away.
pub async fn await_proof(
    transaction: &DatabaseTransaction,
    outbox: &Outbox,
    aggregate: Uuid,
    from_version: i64,
    earlier_types: &[String],
    related: &[Uuid],
) -> Result<(), Error> {
    let involved: Vec<String> = earlier_types
        .iter()
        .flat_map(|name| outbox.consumers_for(name))
        .collect();
    let named: Vec<String> = outbox.consumer_names().cloned().collect();

    let call = statement(
        "SELECT outbox_await_proof($1, $2, $3, $4, $5)",
        [
            aggregate.into(),
            from_version.into(),
            involved.into(),
            related.to_vec().into(),
            named.into(),
        ],
    );
    transaction.execute_raw(call).await?;
    Ok(())
}

/// How the consumers stand with an aggregate's erasure; `None` if it is not redacted.
///
/// # Errors
/// If the database is away.
pub async fn proof(db: &impl ConnectionTrait, aggregate: Uuid) -> Result<Option<Proof>, Error> {
    let query = statement("SELECT outbox_proof($1)", [aggregate.into()]);
    let mut rows: Vec<Option<String>> = first_column(db, query).await?;
    let Some(json) = rows.pop().flatten() else {
        return Ok(None);
    };

    let proof = serde_json::from_str(&json).map_err(|error| Error::Store(error.into()))?;
    Ok(Some(proof))
}

/// Those of these aggregates whose erasure a rewind took. A [`Restater`](super::Restater) erases
/// them again, where it would announce their state.
///
/// # Errors
/// If the database is away.
pub async fn lost_erasures(
    db: &impl ConnectionTrait,
    tenant_id: Option<i64>,
    aggregates: &[Uuid],
) -> Result<Vec<Uuid>, Error> {
    let query = statement(
        "SELECT outbox_lost_erasures($1, $2)",
        [aggregates.to_vec().into(), tenant_id.into()],
    );
    first_column(db, query).await
}

/// The envelopes that are stored of these aggregates: the outbox's, and then the dead letters.
///
/// # Errors
/// If the database is away.
pub async fn stored_events(
    db: &impl ConnectionTrait,
    aggregates: &[Uuid],
) -> Result<Vec<Value>, Error> {
    let query = statement(
        "SELECT outbox_stored_events($1)",
        [aggregates.to_vec().into()],
    );
    let bodies: Vec<Vec<u8>> = first_column(db, query).await?;

    bodies
        .iter()
        .map(|body| serde_json::from_slice(body).map_err(|error| Error::Store(error.into())))
        .collect()
}

fn statement<const N: usize>(sql: &str, values: [sea_orm::Value; N]) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}

/// Runs a query, and gives the first value of each row.
async fn first_column<T: TryGetable>(
    db: &impl ConnectionTrait,
    query: Statement,
) -> Result<Vec<T>, Error> {
    let rows = db.query_all_raw(query).await?;

    let mut values = Vec::with_capacity(rows.len());
    for row in &rows {
        values.push(row.try_get_by_index(0)?);
    }
    Ok(values)
}
