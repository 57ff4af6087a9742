//! Days, counted from today.

use chrono::{DateTime, Days, NaiveDate, Timelike, Utc};
use chrono_tz::Pacific::{Kiritimati, Pago_Pago};
use test_support::wait_until;

pub fn in_days(days: u64) -> String {
    (Utc::now().date_naive() + Days::new(days)).to_string()
}

pub fn days_ago(days: u64) -> String {
    (Utc::now().date_naive() - Days::new(days)).to_string()
}

/// A time zone whose date is always before that of [`ZONE_AHEAD`].
pub const ZONE_BEHIND: &str = "Pacific/Pago_Pago";

pub const ZONE_AHEAD: &str = "Pacific/Kiritimati";

/// Today's date in [`ZONE_BEHIND`] and in [`ZONE_AHEAD`].
pub struct ZoneDays {
    pub behind: NaiveDate,
    pub ahead: NaiveDate,
}

/// The two zones are 25 hours apart, so moving a service from one to the other turns the date over.
pub async fn days_behind_and_ahead() -> ZoneDays {
    // Midnight comes at 10:00 UTC in one zone, and at 11:00 UTC in the other.
    let is_near_midnight =
        |now: &DateTime<Utc>| [9, 10].contains(&now.hour()) && now.minute() == 59;
    wait_until(
        "both zones to be clear of midnight",
        async || Utc::now(),
        |now| !is_near_midnight(now),
    )
    .await;

    ZoneDays {
        behind: Utc::now().with_timezone(&Pago_Pago).date_naive(),
        ahead: Utc::now().with_timezone(&Kiritimati).date_naive(),
    }
}
