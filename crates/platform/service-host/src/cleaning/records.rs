//! Working off `uncleaned_records`, a batch in each transaction. Replicas take turns, and one may
//! stop at any point.

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, EntityTrait, IdenStatic, Iterable,
    TransactionTrait,
    sea_query::{Expr, ExprTrait, Query},
};
use unit_of_work::{Cleanable, Error, Result, id_of};
use uuid::Uuid;

use super::{
    sql::{ids, lock, statement, table_of},
    unique_keys::{self, Claim},
};

const TAKE_A_BATCH: &str =
    "DELETE FROM uncleaned_records WHERE table_name = $1 AND id = ANY (ARRAY(
        SELECT id FROM uncleaned_records WHERE table_name = $1 AND id > $2 ORDER BY id LIMIT 256
    )) RETURNING id";

pub async fn clean_all<A: Cleanable>(pool: &DatabaseConnection) -> Result<()> {
    let mut last_id = Uuid::nil();
    loop {
        let transaction = pool.begin().await?;
        // With this lock, an empty batch means that no other replica is still at work on one.
        transaction
            .execute_unprepared("LOCK TABLE uncleaned_records IN EXCLUSIVE MODE")
            .await?;
        let batch = ids(
            &transaction,
            statement(TAKE_A_BATCH, [table_of::<A>().into(), last_id.into()]),
        )
        .await?;
        let Some(&highest_id) = batch.iter().max() else {
            return Ok(transaction.commit().await?);
        };
        clean_batch(&transaction, &lock::<A>(&transaction, batch).await?).await?;
        transaction.commit().await?;
        last_id = highest_id;
    }
}

async fn clean_batch<A: Cleanable>(transaction: &DatabaseTransaction, records: &[A]) -> Result<()> {
    let savepoint = transaction.begin().await?;
    let outcome = A::clean_related(&savepoint, records).await;
    keep_if_storable(savepoint, outcome, None).await?;

    for stored in records {
        let mut cleaned = stored.clone();
        cleaned.clean_texts();
        cleaned.refresh_keys();
        if cleaned != *stored || !unique_keys::are_clean(stored) {
            let savepoint = transaction.begin().await?;
            let outcome = write(&savepoint, stored, &cleaned).await;
            keep_if_storable(savepoint, outcome, Some(id_of(stored))).await?;
        }
    }
    Ok(())
}

/// A database that is not UTF8 may lack a character of a clean form. That must not stop the
/// upgrade.
async fn keep_if_storable(
    savepoint: DatabaseTransaction,
    outcome: Result<()>,
    id: Option<Uuid>,
) -> Result<()> {
    match outcome {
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

async fn write<A: Cleanable>(
    transaction: &DatabaseTransaction,
    stored: &A,
    cleaned: &A,
) -> Result<()> {
    let mut update = Query::update();
    update
        .table(A::Entity::default())
        .and_where(Expr::col("id").eq(id_of(stored)));
    for column in <A::Entity as EntityTrait>::Column::iter() {
        if cleaned.get(column) != stored.get(column) && !A::UNIQUE_KEYS.contains(&column.as_str()) {
            update.value(column, cleaned.get(column));
        }
    }
    if !update.get_values().is_empty() {
        transaction.execute(&update).await?;
    }
    unique_keys::claim_all(transaction, stored, Claim::AlsoFromEnded).await
}
