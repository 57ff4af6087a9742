//! Works off `uncleaned_records`, a batch in each transaction. Replicas take turns, and one may
//! stop at any point.

use sea_orm::{ConnectionTrait, DatabaseConnection, DatabaseTransaction, TransactionTrait};
use unit_of_work::Result;
use uuid::Uuid;

use super::{
    savepoint::keep_if_storable,
    table::{CleanableTable, UncleanRecord},
    unique_keys::{self, Claim},
};
use crate::sql::{query_ids, statement};

const TAKE_BATCH: &str = "
    DELETE FROM uncleaned_records
    WHERE table_name = $1
      AND id = ANY (ARRAY(
          SELECT id
          FROM uncleaned_records
          WHERE table_name = $1 AND id > $2
          ORDER BY id
          LIMIT 256
      ))
    RETURNING id";

pub(super) async fn clean_all(pool: &DatabaseConnection, table: &CleanableTable) -> Result<()> {
    let mut last_id = Uuid::nil();
    loop {
        let transaction = pool.begin().await?;

        // With this lock, an empty batch means that no other replica is still at work on one.
        transaction
            .execute_unprepared("LOCK TABLE uncleaned_records IN EXCLUSIVE MODE")
            .await?;
        let take_batch = statement(TAKE_BATCH, [table.name.into(), last_id.into()]);
        let ids = query_ids(&transaction, take_batch).await?;
        let Some(&highest_id) = ids.iter().max() else {
            return Ok(transaction.commit().await?);
        };

        for record in (table.begin_batch)(&transaction, ids).await? {
            let savepoint = transaction.begin().await?;
            let result = write(&savepoint, table, &record).await;
            keep_if_storable(savepoint, result, Some(record.id)).await?;
        }
        transaction.commit().await?;
        last_id = highest_id;
    }
}

async fn write(
    transaction: &DatabaseTransaction,
    table: &CleanableTable,
    record: &UncleanRecord,
) -> Result<()> {
    if !record.update.get_values().is_empty() {
        transaction.execute(&record.update).await?;
    }
    unique_keys::claim_all(
        transaction,
        table,
        record.id,
        &record.keys,
        Claim::AlsoFromEnded,
    )
    .await
}
