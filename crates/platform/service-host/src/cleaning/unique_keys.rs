//! Gives a record the clean form of a unique key, which another record may have already.
//!
//! Then one of the two keeps an unclean form, and waits in `waiting_keys`. It can be opened and
//! edited as before. It gets the clean form when the other gives that up, so either of two
//! duplicates may be voided.

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, FromQueryResult, TransactionTrait,
};
use unit_of_work::{Error, Result};
use uuid::Uuid;

use super::table::{CleanableTable, UncleanKey};
use crate::sql::{query_ids, statement};

/// From whom a record may take a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    /// For the upgrade. An earlier release could not void a duplicate, so users often terminated or
    /// retired it instead.
    AlsoFromEnded,

    /// For later, so that a key does not move when its owner leaves.
    OnlyIfFree,
}

/// The record that has a clean key.
#[derive(FromQueryResult)]
struct Owner {
    id: Uuid,

    /// Whether it has ended, and the record that wants its key has not.
    gives_way: bool,
}

/// Gives a locked record each clean key that it can have, and makes it wait for the others.
pub(super) async fn claim_all(
    transaction: &DatabaseTransaction,
    table: &CleanableTable,
    id: Uuid,
    keys: &[UncleanKey],
    claim: Claim,
) -> Result<()> {
    for key in keys {
        let column = KeyColumn {
            transaction,
            table,
            name: key.column,
        };

        match column.lock_owner(&key.clean, id).await? {
            None => column.set(id, &key.clean).await?,
            Some(owner) if owner.gives_way && claim == Claim::AlsoFromEnded => {
                // The two swap their keys. The index is checked row by row, so that takes a third
                // value.
                column.set(id, &id.to_string()).await?;
                column.set(owner.id, &key.stored).await?;
                column.set(id, &key.clean).await?;
                column.wait(owner.id, id).await?;
            }
            Some(owner) => column.wait(id, owner.id).await?,
        }
    }
    Ok(())
}

/// The statements on one column of unique keys.
struct KeyColumn<'a> {
    transaction: &'a DatabaseTransaction,
    table: &'a CleanableTable,
    name: &'static str,
}

impl KeyColumn<'_> {
    /// Finds who has this key in the claimant's tenant. The owner is locked, so that its version
    /// cannot change before [`wait`](Self::wait) has noted it.
    async fn lock_owner(&self, key: &str, claimant_id: Uuid) -> Result<Option<Owner>> {
        let table = self.table.name;
        let has_ended = self.table.has_ended;
        let column = self.name;

        // `+ 0` keeps the planner off the index by tenant.
        let sql = format!(
            "SELECT id,
                    ({has_ended}) AND NOT (SELECT {has_ended} FROM {table} WHERE id = $1)
                        AS gives_way
             FROM {table}
             WHERE {column} = $2
               AND tenant_id + 0 = (SELECT tenant_id FROM {table} WHERE id = $1)
             FOR SHARE"
        );
        let select = statement(&sql, [claimant_id.into(), key.into()]);
        Ok(Owner::find_by_statement(select)
            .one(self.transaction)
            .await?)
    }

    /// `set_unique_values` returns false if the key was taken meanwhile. A plain UPDATE would fail,
    /// and put the key in the server's log.
    async fn set(&self, id: Uuid, key: &str) -> Result<()> {
        let sql = "SELECT WHERE set_unique_values($1, $2, ARRAY[$3::uuid], ARRAY[$4::text])";
        let values = [
            self.table.name.into(),
            self.name.into(),
            id.into(),
            key.into(),
        ];
        let result = self.transaction.execute_raw(statement(sql, values)).await?;

        if result.rows_affected() == 0 {
            let kind = self.table.kind;
            let message = format!("another {kind} has just taken the same {}", self.name);
            return Err(Error::Busy(message.into()));
        }
        Ok(())
    }

    /// Notes that a record waits for a key, with the present versions of it and of the key's owner.
    async fn wait(&self, id: Uuid, owner_id: Uuid) -> Result<()> {
        let table = self.table.name;
        let sql = format!(
            "INSERT INTO waiting_keys
             SELECT $1, (SELECT version FROM {table} WHERE id = $1), id, version, $3
             FROM {table}
             WHERE id = $2
             ON CONFLICT DO NOTHING"
        );
        let insert = statement(&sql, [id.into(), owner_id.into(), table.into()]);
        self.transaction.execute_raw(insert).await?;
        Ok(())
    }
}

/// Tries again for the records whose key's owner has changed, or that have changed themselves and
/// may want the key no longer. Those that are still in use go first, and then the oldest.
pub(super) async fn hand_over(pool: &DatabaseConnection, table: &CleanableTable) -> Result<()> {
    let CleanableTable {
        name, has_ended, ..
    } = *table;
    let sql = format!(
        "SELECT id
         FROM waiting_keys waiting
         WHERE table_name = $1
           AND (
               owner_version IS DISTINCT FROM
                   (SELECT version FROM {name} WHERE id = waiting.owner_id)
               OR version IS DISTINCT FROM
                   (SELECT version FROM {name} WHERE id = waiting.id)
           )
         ORDER BY (SELECT {has_ended} FROM {name} WHERE id = waiting.id), id
         LIMIT 500"
    );

    for id in query_ids(pool, statement(&sql, [name.into()])).await? {
        match claim_again(pool, table, id).await {
            // A request or an import is at work on these records. The next round finds them again.
            Err(Error::Busy(_)) => break,
            result => result?,
        }
    }
    Ok(())
}

async fn claim_again(pool: &DatabaseConnection, table: &CleanableTable, id: Uuid) -> Result<()> {
    let transaction = pool.begin().await?;

    // This gives up before the server would look for a deadlock, so no request fails because of it.
    transaction
        .execute_unprepared("SET LOCAL lock_timeout = '100ms'")
        .await?;
    let keys = (table.lock_keys)(&transaction, vec![id]).await?;

    let stop_waiting = statement("DELETE FROM waiting_keys WHERE id = $1", [id.into()]);
    transaction.execute_raw(stop_waiting).await?;
    claim_all(&transaction, table, id, &keys, Claim::OnlyIfFree).await?;

    Ok(transaction.commit().await?)
}
