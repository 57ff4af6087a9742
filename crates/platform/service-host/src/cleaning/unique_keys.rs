//! Giving a record the clean form of a unique key, which another record may have already.
//!
//! Then one of them keeps an unclean form, and waits in `waiting_keys`. It opens and can be edited
//! as before. It gets the clean form when the other gives that up, so either of two duplicates may
//! be voided.

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, EntityTrait, FromQueryResult,
    IdenStatic, Iterable, TransactionTrait, Value,
};
use unit_of_work::{Cleanable, Error, Result, id_of, text};
use uuid::Uuid;

use super::sql::{ids, lock, statement, table_of};

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// During the upgrade. A duplicate could not be voided before, so it was often terminated or
    /// retired instead.
    AlsoFromEnded,
    /// Later, so that a key does not move when its owner leaves.
    OnlyIfFree,
}

struct UncleanKey {
    column: String,
    stored: String,
    clean: String,
}

/// The record that has a clean key.
#[derive(FromQueryResult)]
struct Owner {
    id: Uuid,
    /// Whether it has ended, and the record that wants its key has not.
    gives_way: bool,
}

fn unclean_keys<A: Cleanable>(record: &A) -> Vec<UncleanKey> {
    let mut keys = Vec::new();
    for column in <A::Entity as EntityTrait>::Column::iter()
        .filter(|column| A::UNIQUE_KEYS.contains(&column.as_str()))
    {
        let Value::String(Some(stored)) = record.get(column) else {
            continue;
        };
        let clean = text::key(&stored);
        if clean != stored && !clean.is_empty() {
            keys.push(UncleanKey {
                column: column.as_str().to_owned(),
                stored,
                clean,
            });
        }
    }
    keys
}

pub fn are_clean<A: Cleanable>(record: &A) -> bool {
    unclean_keys(record).is_empty()
}

/// Gives a locked record each clean key that it can have, and makes it wait for the others.
pub async fn claim_all<A: Cleanable>(
    transaction: &DatabaseTransaction,
    record: &A,
    claim: Claim,
) -> Result<()> {
    let id = id_of(record);
    for key in unclean_keys(record) {
        match owner_of::<A>(transaction, id, &key).await? {
            None => set_key::<A>(transaction, id, &key.column, &key.clean).await?,
            Some(owner) if owner.gives_way && claim == Claim::AlsoFromEnded => {
                // They swap their keys. The index is checked row by row, so that takes a third
                // value.
                set_key::<A>(transaction, id, &key.column, &id.to_string()).await?;
                set_key::<A>(transaction, owner.id, &key.column, &key.stored).await?;
                set_key::<A>(transaction, id, &key.column, &key.clean).await?;
                wait::<A>(transaction, owner.id, id).await?;
            }
            Some(owner) => wait::<A>(transaction, id, owner.id).await?,
        }
    }
    Ok(())
}

/// The owner's version must not change unseen before [`wait`] has noted it, so the owner is locked.
async fn owner_of<A: Cleanable>(
    transaction: &DatabaseTransaction,
    id: Uuid,
    key: &UncleanKey,
) -> Result<Option<Owner>> {
    let table = table_of::<A>();
    let column = &key.column;
    let has_ended = A::HAS_ENDED;
    // The sum keeps the planner off the index by tenant.
    let sql = format!(
        "SELECT id, ({has_ended}) AND NOT (SELECT {has_ended} FROM {table} WHERE id = $1) AS gives_way FROM {table}
         WHERE {column} = $2 AND tenant_id + 0 = (SELECT tenant_id FROM {table} WHERE id = $1) FOR SHARE"
    );
    Ok(
        Owner::find_by_statement(statement(&sql, [id.into(), key.clean.as_str().into()]))
            .one(transaction)
            .await?,
    )
}

/// The function keeps a value that was taken meanwhile out of the server's log.
async fn set_key<A: Cleanable>(
    transaction: &DatabaseTransaction,
    id: Uuid,
    column: &str,
    key: &str,
) -> Result<()> {
    let sql = "SELECT WHERE set_unique_values($1, $2, ARRAY[$3::uuid], ARRAY[$4::text])";
    let set = statement(
        sql,
        [table_of::<A>().into(), column.into(), id.into(), key.into()],
    );
    if transaction.execute_raw(set).await?.rows_affected() == 0 {
        return Err(Error::Busy(
            format!("another {} has just taken the same {column}", A::KIND).into(),
        ));
    }
    Ok(())
}

async fn wait<A: Cleanable>(
    transaction: &DatabaseTransaction,
    id: Uuid,
    owner_id: Uuid,
) -> Result<()> {
    let table = table_of::<A>();
    let sql = format!(
        "INSERT INTO waiting_keys SELECT $1, (SELECT version FROM {table} WHERE id = $1), id, version, $3
         FROM {table} WHERE id = $2 ON CONFLICT DO NOTHING"
    );
    transaction
        .execute_raw(statement(&sql, [id.into(), owner_id.into(), table.into()]))
        .await?;
    Ok(())
}

/// Tries again for the records whose key's owner has changed, or that have changed themselves and
/// may want it no longer. Those that are still in use go first, and then the oldest.
pub async fn hand_over<A: Cleanable>(pool: &DatabaseConnection) -> Result<()> {
    let table = table_of::<A>();
    let has_ended = A::HAS_ENDED;
    let sql = format!(
        "SELECT id FROM waiting_keys waiting
         WHERE table_name = $1 AND (owner_version IS DISTINCT FROM (SELECT version FROM {table} WHERE id = waiting.owner_id)
             OR version IS DISTINCT FROM (SELECT version FROM {table} WHERE id = waiting.id))
         ORDER BY (SELECT {has_ended} FROM {table} WHERE id = waiting.id), id LIMIT 500"
    );
    for id in ids(pool, statement(&sql, [table.into()])).await? {
        match claim_again::<A>(pool, id).await {
            // A request or an import is at work on these records. The next round finds them again.
            Err(Error::Busy(_)) => break,
            outcome => outcome?,
        }
    }
    Ok(())
}

async fn claim_again<A: Cleanable>(pool: &DatabaseConnection, id: Uuid) -> Result<()> {
    let transaction = pool.begin().await?;
    // It gives up before the server would look for a deadlock, so no request fails because of it.
    transaction
        .execute_unprepared("SET LOCAL lock_timeout = '100ms'")
        .await?;
    let record = lock::<A>(&transaction, vec![id]).await?.pop();
    transaction
        .execute_raw(statement(
            "DELETE FROM waiting_keys WHERE id = $1",
            [id.into()],
        ))
        .await?;
    if let Some(record) = record {
        claim_all(&transaction, &record, Claim::OnlyIfFree).await?;
    }
    Ok(transaction.commit().await?)
}
