//! What a unit can learn about a rewind, and the events for aggregates that a rewind took.

use sea_orm::FromQueryResult;
use shared_kernel::{Republished, postgres::witnesses};
use uuid::Uuid;

use crate::{
    aggregate::Announcement,
    error::Result,
    sql::{statement, tenant_sql},
    step::mark_republished,
    unit::Unit,
};

#[derive(FromQueryResult)]
struct VersionFloor {
    floor: i64,
}

impl Unit {
    /// The lowest version that a change can take. Every version of a past that a rewind took is
    /// below it.
    pub async fn version_floor(&self) -> Result<i64> {
        let sql = "SELECT outbox_version_floor() AS floor";
        let VersionFloor { floor } = self.query_one(statement(sql, [])).await?;
        Ok(floor)
    }

    /// Whether others heard more of this aggregate than a rewind left in this database.
    pub async fn has_lost(&self, id: impl Into<Uuid>) -> Result<bool> {
        let id: Uuid = id.into();
        let sql = tenant_sql!("SELECT WHERE outbox_has_lost($2, $1)");
        Ok(self.run(sql, [id.into()]).await? > 0)
    }

    /// Whether the other services know another database in this one's place. If so, that state
    /// lasts until this unit ends, so the healing that follows sees whatever the unit has held
    /// back.
    pub async fn is_foreign(&self) -> Result<bool> {
        Ok(witnesses::is_foreign(&self.transaction).await?)
    }

    /// Stages events about aggregates that a rewind took. Their versions end just under the floor:
    /// above all that others have heard, and below those that the aggregate takes if it comes back.
    pub async fn announce_lost<const N: usize>(
        &self,
        lost: Vec<(Uuid, [Option<Announcement>; N])>,
    ) -> Result<()> {
        let first_version = self.version_floor().await? - N as i64;

        let mut events = Vec::new();
        for (id, announcements) in lost {
            let announcements = announcements.into_iter().flatten();
            for (version, announcement) in (first_version..).zip(announcements) {
                let mut event = announcement.into_event(id, version)?;
                mark_republished(&mut event, Republished::Rewind);
                events.push(self.stamp(event, &self.origin));
            }
        }
        self.stage(events).await
    }
}
