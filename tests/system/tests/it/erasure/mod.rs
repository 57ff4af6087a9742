//! Erasing a person.
//!
//! `life` takes a person through the company with the word `MARK` in each text about them. After
//! the erasure, `fixtures` searches every table and log for that word.

mod columns;
mod failures;
mod feed;
mod fixtures;
mod imports;
mod life;
mod personal_data;
mod proofs;
mod records;
mod retention;
mod rewinds;
