//! Text that looks the same counts as the same, whether it is new or was stored before an upgrade.

mod cleaning;
mod lookups;
mod upgrade;
