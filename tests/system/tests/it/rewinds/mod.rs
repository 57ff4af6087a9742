//! Databases that go back in time, because they were restored from a backup.

mod assets;
mod employees;
mod false_alarms;
mod foreign;
mod hires;
mod republish;
mod retention;
