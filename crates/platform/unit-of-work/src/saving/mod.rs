//! Writing aggregates with their history and their events.
//!
//! A save writes a batch of aggregates in two statements, whatever its size. The first writes the
//! rows and their history (`aggregates`), and the second stages their events (`events`). An
//! aggregate with unique personal values may need one more before them (`personal_keys`).
//!
//! # Versions
//!
//! Each change takes the aggregate's next version. After a rewind that is not enough: subscribers
//! have seen versions that this database has forgotten, and would drop an event that repeats one.
//! So the database has a *version floor* above all of those, and no change gets a lower version.
//! With a floor of 1000, two changes to an aggregate at version 7 become 1000 and 1001.
//!
//! # Build time
//!
//! Generic code is compiled again for each aggregate, and the body of an `async fn` in each crate
//! that awaits it. So the generic functions here only read and set a row's values. The rest is in
//! functions that are not generic and that return a boxed future, which are compiled once.

mod aggregates;
mod events;
mod personal_keys;
mod rewinds;
