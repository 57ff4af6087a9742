//! Cleans every table at the start, and keeps handing keys over afterwards if need be.

use std::time::Duration;

use sea_orm::ConnectionTrait;
use unit_of_work::Result;

use super::{records, table::CleanableTable, unique_keys};
use crate::{background::Background, scheduler::Scheduler};

const HANDOVER_INTERVAL: Duration = Duration::from_secs(2);
const FAILURE: &str = "cannot clean the stored text";

/// Returns once all is clean. Only a database in which a record waits for a key gets the task that
/// hands keys over.
pub(crate) async fn run(
    tables: &[CleanableTable],
    background: &mut Background,
) -> anyhow::Result<()> {
    if tables.is_empty() {
        return Ok(());
    }

    for &table in tables {
        let clean = move |Scheduler(database)| async move {
            records::clean_all(&database.pool, &table).await
        };
        background.with_retries(FAILURE, clean).await?;
    }

    let waiting = background.with_retries(FAILURE, count_waiting).await?;
    if waiting == 0 {
        return Ok(());
    }
    tracing::warn!(
        records = waiting,
        "some records share a number, email or tag with another; \
         the table waiting_keys has their ids"
    );

    let tables = tables.to_vec();
    background.every("waiting-keys", HANDOVER_INTERVAL, move |scheduler| {
        hand_keys_over(scheduler, tables.clone())
    });
    Ok(())
}

async fn count_waiting(scheduler: Scheduler) -> Result<u64> {
    let sql = "SELECT DISTINCT id FROM waiting_keys";
    let waiting = scheduler.all_tenants().execute_unprepared(sql).await?;
    Ok(waiting.rows_affected())
}

async fn hand_keys_over(
    Scheduler(database): Scheduler,
    tables: Vec<CleanableTable>,
) -> Result<bool> {
    for table in &tables {
        unique_keys::hand_over(&database.pool, table).await?;
    }
    Ok(false)
}
