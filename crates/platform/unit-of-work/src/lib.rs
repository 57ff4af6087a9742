//! What a service's rules and queries stand on: aggregates, their ids, and transactions within one
//! tenant. It knows nothing of HTTP.
//!
//! A [`Unit`] is one transaction, with its tenant and its user. A change takes three steps:
//!
//! 1. [`Unit::lock`] reads an [`Aggregate`] under its row lock, and gives it as a [`Tracked`].
//! 2. [`Tracked::apply`] runs a rule on it, and records what the rule changed.
//! 3. [`Unit::save`] writes the row, a history entry and the event, which all commit together.
//!
//! The compiler refuses two mistakes here: one kind of id in another's place ([`IdOf`]), and a
//! query with no tenant ([`TenantScope`]).

mod aggregate;
mod cleanable;
mod custom_fields;
mod database;
mod erasure;
mod error;
mod id;
mod id_column;
mod key;
mod origin;
mod precondition;
mod rows;
mod sample;
mod saving;
mod scope;
mod sql;
mod step;
mod stored_answers;
pub mod stored_text;
pub mod text;
mod unit;

pub use aggregate::{Aggregate, Announcement, KeyOf, Tracked, announce, id_of, version_of};
pub use cleanable::Cleanable;
pub use custom_fields::CustomFields;
pub use database::{Database, MIGRATIONS};
pub use erasure::Personal;
pub use error::{Error, Result};
pub use id::{IdOf, derived_id};
pub use id_column::IdColumn;
pub use key::{Key, WorkingKey};
pub use origin::{Origin, Trace};
pub use precondition::Precondition;
pub use rows::{Rows, Selection, Tenant, View, any_of};
pub use scope::TenantScope;
pub use sql::TenantSql;
pub use stored_answers::answer_context;
pub use unit::Unit;
