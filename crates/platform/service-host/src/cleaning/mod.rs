//! Cleans the text and the keys that an earlier release stored, before the service answers or
//! handles anything.
//!
//! The rule needs Unicode's tables, so a migration cannot apply it. The migration lists the records
//! in `uncleaned_records` instead, and they are worked off here. A restored older dump is migrated,
//! and so listed, again.

mod records;
mod sql;
mod unique_keys;

use std::time::Duration;

use futures_util::future::BoxFuture;
use sea_orm::ConnectionTrait;
use unit_of_work::{Cleanable, Result};

use crate::{background::Background, scheduler::Scheduler};

const HANDOVER_INTERVAL: Duration = Duration::from_secs(2);

type Step = fn(Scheduler) -> BoxFuture<'static, Result<()>>;

/// The steps for one table.
#[derive(Clone, Copy)]
pub(crate) struct Cleaning {
    clean_all: Step,
    hand_keys_over: Step,
}

impl Cleaning {
    pub fn of<A: Cleanable>() -> Self {
        Self {
            clean_all: |Scheduler(database)| {
                Box::pin(async move { records::clean_all::<A>(&database.pool).await })
            },
            hand_keys_over: |Scheduler(database)| {
                Box::pin(async move { unique_keys::hand_over::<A>(&database.pool).await })
            },
        }
    }
}

/// Returns once all is clean. Only a database in which a record waits for a key gets the task that
/// hands keys over.
pub(crate) async fn run(tables: &[Cleaning], background: &mut Background) -> anyhow::Result<()> {
    if tables.is_empty() {
        return Ok(());
    }
    const FAILURE: &str = "cannot clean the stored text";
    for table in tables {
        background.with_retries(FAILURE, table.clean_all).await?;
    }
    let count_waiting = |scheduler: Scheduler| async move {
        let waiting = scheduler
            .all_tenants()
            .execute_unprepared("SELECT DISTINCT id FROM waiting_keys")
            .await?;
        Ok(waiting.rows_affected())
    };
    let records = background.with_retries(FAILURE, count_waiting).await?;
    if records == 0 {
        return Ok(());
    }
    tracing::warn!(
        records,
        "some records share a number, email or tag with another; the table waiting_keys has their ids"
    );
    let tables = tables.to_vec();
    background.every("waiting-keys", HANDOVER_INTERVAL, move |scheduler| {
        let tables = tables.clone();
        async move {
            for table in tables {
                (table.hand_keys_over)(scheduler.clone()).await?;
            }
            Ok(false)
        }
    });
    Ok(())
}
