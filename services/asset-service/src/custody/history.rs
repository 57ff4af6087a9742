//! The custodies of an asset and of a person, as answers show them.

use api_types::assets::{Custody, HeldAsset};
use chrono::{DateTime, NaiveDate, Utc};
use service_host::Reader;
use unit_of_work::Result;

use super::{model::Release, queries};
use crate::{holders::model::EmployeeId, inventory::model::AssetId};

/// Gives an instant to each start and end of an asset's custodies, in their order.
///
/// A step that was recorded later has only a day. Its instant is the start of that day, or that of
/// the step before it on the same day, so that the instants never run backwards within a day.
struct Timeline<'a> {
    reader: &'a Reader,
    previous: Option<DateTime<Utc>>,
}

impl Timeline<'_> {
    fn next(&mut self, recorded_at: DateTime<Utc>, day: Option<NaiveDate>) -> DateTime<Utc> {
        let mut instant = match day {
            Some(day) => self.reader.start_of(day),
            None => recorded_at,
        };
        if let Some(previous) = self.previous
            && self.reader.date_at(previous) == self.reader.date_at(instant)
        {
            instant = instant.max(previous);
        }

        self.previous = Some(instant);
        instant
    }
}

/// Oldest first, with their days and instants as the service's time zone has them.
pub async fn custodies_of(reader: &Reader, id: AssetId) -> Result<Vec<Custody>> {
    let mut timeline = Timeline {
        reader,
        previous: None,
    };

    let mut custodies = Vec::new();
    for entries in queries::all_of(reader, id).await? {
        let period = entries.period(|instant| reader.date_at(instant));
        let assigned_at_utc = timeline.next(entries.began_at, entries.began_on);
        let ended_at_utc = entries
            .ended_at
            .map(|recorded_at| timeline.next(recorded_at, entries.ended_on));

        custodies.push(Custody {
            version: entries.began_version,
            employee_id: entries.employee_id.uuid(),
            assigned_on: period.began_on,
            assigned_at_utc,
            assigned_by: entries.began_by,
            ended_on: period.ended_on,
            ended_at_utc,
            ended_by: entries.ended_by,
            outcome: entries.outcome,
            note: entries.note,
        });
    }
    Ok(custodies)
}

pub struct Holding {
    pub asset: HeldAsset,
    pub is_voided: bool,
}

/// The assets that someone holds or has released, in the order of their ids.
pub async fn holdings_of(
    reader: &Reader,
    id: EmployeeId,
    releases: &[Release],
) -> Result<Vec<Holding>> {
    let mut holdings = Vec::new();
    for asset in queries::assets_ever_held_by(reader, id, releases).await? {
        let mut custodies = custodies_of(reader, asset.id).await?;
        custodies.retain(|custody| custody.employee_id == id.uuid());

        holdings.push(Holding {
            asset: HeldAsset {
                id: asset.id.uuid(),
                tag: asset.tag,
                name: asset.name,
                category: asset.category,
                answers_for_loss: asset.lost_by_id == Some(id),
                custody: custodies,
            },
            is_voided: asset.voided,
        });
    }
    holdings.sort_by_key(|holding| holding.asset.id);
    Ok(holdings)
}
