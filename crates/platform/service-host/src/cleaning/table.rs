//! All that cleaning needs to know of an aggregate's type.
//!
//! Only this file is generic, so the rest of cleaning is compiled once, and not for each type.

use futures_util::future::BoxFuture;
use sea_orm::{
    DatabaseTransaction, EntityName, EntityTrait, IdenStatic, Iterable, TransactionTrait, Value,
    sea_query::{Expr, ExprTrait, Query, UpdateStatement},
};
use unit_of_work::{Cleanable, Result, id_of, text};
use uuid::Uuid;

use super::savepoint::keep_if_storable;
use crate::sql::statement;

/// Works on the records with these ids, in any tenant.
type RecordStep<T> = fn(&DatabaseTransaction, Vec<Uuid>) -> BoxFuture<'_, Result<T>>;

#[derive(Clone, Copy)]
pub(crate) struct CleanableTable {
    pub(super) name: &'static str,

    /// `Aggregate::KIND`.
    pub(super) kind: &'static str,

    /// [`Cleanable::HAS_ENDED`].
    pub(super) has_ended: &'static str,

    /// Locks the records, cleans what other tables hold about them, and gives what is left to do.
    pub(super) begin_batch: RecordStep<Vec<UncleanRecord>>,

    /// Locks the records, and gives their unclean keys.
    pub(super) lock_keys: RecordStep<Vec<UncleanKey>>,
}

impl CleanableTable {
    pub fn of<A: Cleanable>() -> Self {
        Self {
            name: table_name::<A>(),
            kind: A::KIND,
            has_ended: A::HAS_ENDED,
            begin_batch: |transaction, ids| Box::pin(begin_batch::<A>(transaction, ids)),
            lock_keys: |transaction, ids| Box::pin(lock_keys::<A>(transaction, ids)),
        }
    }
}

pub(super) struct UncleanRecord {
    pub id: Uuid,

    /// Sets the columns that are not unique keys. It may set none.
    pub update: UpdateStatement,

    pub keys: Vec<UncleanKey>,
}

/// A unique key that differs from its clean form.
pub(super) struct UncleanKey {
    pub column: &'static str,
    pub stored: String,
    pub clean: String,
}

fn table_name<A: Cleanable>() -> &'static str {
    A::Entity::default().table_name()
}

async fn begin_batch<A: Cleanable>(
    transaction: &DatabaseTransaction,
    ids: Vec<Uuid>,
) -> Result<Vec<UncleanRecord>> {
    let records = lock::<A>(transaction, ids).await?;

    let savepoint = transaction.begin().await?;
    let result = A::clean_related(&savepoint, &records).await;
    keep_if_storable(savepoint, result, None).await?;

    Ok(records.iter().filter_map(unclean_record).collect())
}

async fn lock_keys<A: Cleanable>(
    transaction: &DatabaseTransaction,
    ids: Vec<Uuid>,
) -> Result<Vec<UncleanKey>> {
    let records = lock::<A>(transaction, ids).await?;
    Ok(records.iter().flat_map(unclean_keys).collect())
}

/// Oldest first.
async fn lock<A: Cleanable>(transaction: &DatabaseTransaction, ids: Vec<Uuid>) -> Result<Vec<A>> {
    let table = table_name::<A>();
    let sql = format!(
        "SELECT *
         FROM {table}
         WHERE id = ANY ($1)
         ORDER BY id
         FOR NO KEY UPDATE"
    );
    let select = statement(&sql, [ids.into()]);
    Ok(A::find_by_statement(select).all(transaction).await?)
}

/// `None` for a record that is clean already.
fn unclean_record<A: Cleanable>(stored: &A) -> Option<UncleanRecord> {
    let mut cleaned = stored.clone();
    cleaned.clean_texts();
    cleaned.refresh_keys();

    let keys = unclean_keys(stored);
    if cleaned == *stored && keys.is_empty() {
        return None;
    }

    let id = id_of(stored);
    let mut update = Query::update();
    update
        .table(A::Entity::default())
        .and_where(Expr::col("id").eq(id));
    for column in <A::Entity as EntityTrait>::Column::iter() {
        let value = cleaned.get(column);
        if value != stored.get(column) && !A::UNIQUE_KEYS.contains(&column.as_str()) {
            update.value(column, value);
        }
    }
    Some(UncleanRecord { id, update, keys })
}

fn unclean_keys<A: Cleanable>(record: &A) -> Vec<UncleanKey> {
    let mut keys = Vec::new();
    for column in <A::Entity as EntityTrait>::Column::iter() {
        if A::UNIQUE_KEYS.contains(&column.as_str())
            && let Value::String(Some(stored)) = record.get(column)
        {
            let clean = text::key(&stored);
            if clean != stored && !clean.is_empty() {
                keys.push(UncleanKey {
                    column: column.as_str(),
                    stored,
                    clean,
                });
            }
        }
    }
    keys
}
