//! Aggregates, and the record of what their rules did to them.
//!
//! A rule is a plain function that changes an aggregate and returns a value that names the change.
//! [`Tracked::apply`] runs it on a copy, and compares the JSON from before and after. From that it
//! makes a step: the next version, the fields that changed, and the event that the aggregate
//! announces for that change. The steps wait in the [`Tracked`] until a unit saves it.

use std::{fmt::Debug, ops::Deref, str::FromStr};

use chrono::NaiveDate;
use sea_orm::{EntityTrait, FromQueryResult, ModelTrait, PrimaryKeyTrait};
use serde::Serialize;
use serde_json::{Value, json};
use shared_kernel::{Envelope, Event, Republished};
use uuid::Uuid;

use crate::{
    error::{Error, Result},
    step::{Step, action_name, changed_fields, mark_republished},
};

/// A row that changes as a whole, under its own lock.
///
/// Its table has the columns `id`, `tenant_id`, `version`, `created_at_utc` and `updated_at_utc`.
/// All but `id` are kept by the host.
pub trait Aggregate:
    ModelTrait<
        Entity: EntityTrait<
            Model = Self,
            PrimaryKey: PrimaryKeyTrait<ValueType: Copy + Into<Uuid>>,
        >,
    > + FromQueryResult
    + Serialize
    + PartialEq
    + Send
    + Sync
    + 'static
{
    /// What users call it.
    const KIND: &'static str;

    /// The columns with a unique index that hold personal data, each with the name of its value in
    /// [`Error::Duplicate`]. A save never makes the database refuse one of them, since the server's
    /// log would quote the value. The schema needs the function `set_unique_values`.
    const PERSONAL_KEYS: &'static [(&'static str, &'static str)] = &[];

    /// Its domain events: what a rule says that it did.
    type Change: Debug + Send;

    /// The integration event for a change, given the state after it.
    fn announcement(&self, change: &Self::Change) -> Option<Announcement>;

    /// The `aggregateId` of its events and history. A record that is keyed by another service's id
    /// needs one of its own, or subscribers would see two runs of versions under one id.
    fn aggregate_id(&self) -> Uuid {
        id_of(self)
    }

    /// Fills the columns that exist only to be searched or kept unique.
    fn refresh_keys(&mut self) {}
}

/// The type of an aggregate's `id`.
pub type KeyOf<A> =
    <<<A as ModelTrait>::Entity as EntityTrait>::PrimaryKey as PrimaryKeyTrait>::ValueType;

pub(crate) fn column<A: Aggregate>(name: &str) -> <A::Entity as EntityTrait>::Column {
    FromStr::from_str(name).unwrap_or_else(|_| panic!("the {} table has no column {name}", A::KIND))
}

pub fn id_of<A: Aggregate>(aggregate: &A) -> Uuid {
    aggregate.get(column::<A>("id")).unwrap()
}

pub fn version_of<A: Aggregate>(aggregate: &A) -> i64 {
    aggregate.get(column::<A>("version")).unwrap()
}

/// An integration event that the unit of work has yet to stamp with its origin.
pub struct Announcement(Result<Envelope, shared_kernel::Error>);

impl Announcement {
    pub(crate) fn into_event(self, aggregate_id: Uuid, version: i64) -> Result<Envelope> {
        let mut event = self.0?;
        event.aggregate_id = aggregate_id;
        event.aggregate_version = version;
        Ok(event)
    }
}

pub fn announce<E: Event>(event: E) -> Option<Announcement> {
    Some(Announcement(Envelope::new(&event, Uuid::nil(), 0)))
}

/// A new or locked aggregate. It changes only through [`apply`](Self::apply), so no change escapes
/// its event.
pub struct Tracked<A> {
    pub(crate) state: A,
    pub(crate) is_new: bool,
    pub(crate) steps: Vec<Step>,
}

impl<A: Aggregate> Tracked<A> {
    /// An aggregate that a rule has just made.
    pub fn create((state, change): (A, A::Change)) -> Result<Self> {
        let mut tracked = Self {
            state,
            is_new: true,
            steps: Vec::new(),
        };
        tracked.record(&Value::Null, &change)?;
        Ok(tracked)
    }

    pub(crate) fn locked(state: A) -> Self {
        Self {
            state,
            is_new: false,
            steps: Vec::new(),
        }
    }

    /// Runs a rule, and tells whether it changed anything. One that fails or changes nothing leaves
    /// no trace.
    pub fn apply(&mut self, rule: impl FnOnce(&mut A) -> Result<A::Change>) -> Result<bool> {
        let mut changed = self.state.clone();
        let change = rule(&mut changed)?;
        if changed == self.state {
            return Ok(false);
        }

        let before = serde_json::to_value(std::mem::replace(&mut self.state, changed))?;
        self.record(&before, &change)?;
        Ok(true)
    }

    /// Announces the state as it is, under a new version.
    pub fn restate(&mut self, change: A::Change, reason: Option<Republished>) -> Result<()> {
        self.record(&serde_json::to_value(&self.state)?, &change)?;
        if let Some(reason) = reason
            && let Some(step) = self.steps.last_mut()
        {
            step.note = Some(format!("Republished: {reason:?}."));
            if let Some(event) = &mut step.event {
                mark_republished(event, reason);
            }
        }
        Ok(())
    }

    /// Adds words to the last change's history entry. They never travel in an event.
    pub fn note(&mut self, note: Option<impl Into<String>>) {
        if let Some(step) = self.steps.last_mut() {
            step.note = note.map(Into::into);
        }
    }

    /// Makes the last change count from another day than today. The `fields` count from that day
    /// too, even if the change left them as they were.
    pub fn set_effective_on(&mut self, day: NaiveDate, fields: &[&str]) -> Result<()> {
        let state = serde_json::to_value(&self.state)?;
        if let Some(step) = self.steps.last_mut() {
            step.effective_on = Some(day);
            for &field in fields {
                step.changes
                    .entry(field)
                    .or_insert_with(|| json!({ "from": state[field], "to": state[field] }));
            }
        }
        Ok(())
    }

    /// Adds to the last change's history entry a value that held only until a day, and so is not in
    /// the state.
    pub fn held_until(&mut self, field: &str, [from, to]: [Value; 2], until: NaiveDate) {
        if let Some(step) = self.steps.last_mut() {
            step.changes.insert(
                field.to_owned(),
                json!({ "from": from, "to": to, "until": until }),
            );
        }
    }

    /// Adds to the last change's history entry a fact about the change itself, which is no field of
    /// the state.
    pub fn add_detail(&mut self, name: &str, from: Value, to: Value) {
        if let Some(step) = self.steps.last_mut() {
            step.changes
                .insert(name.to_owned(), json!({ "from": from, "to": to }));
        }
    }

    /// Gives the events that a save would stage, and forgets the changes. It is for running rules
    /// with no database.
    pub fn take_events(&mut self) -> Vec<Envelope> {
        self.state.refresh_keys();
        self.steps.drain(..).filter_map(|step| step.event).collect()
    }

    /// Whether there is anything to save.
    pub fn is_changed(&self) -> bool {
        !self.steps.is_empty()
    }

    fn record(&mut self, before: &Value, change: &A::Change) -> Result<()> {
        let aggregate_id = self.state.aggregate_id();
        let version = version_of(&self.state) + 1;
        self.state.set(column::<A>("version"), version.into());

        let event = match self.state.announcement(change) {
            Some(announcement) => Some(announcement.into_event(aggregate_id, version)?),
            None => None,
        };
        let Value::Object(after) = serde_json::to_value(&self.state)? else {
            let message = format!("a {} is not serialised as an object", A::KIND);
            return Err(Error::Internal(message.into()));
        };

        self.steps.push(Step {
            aggregate_id,
            version,
            step_index: self.steps.len() as i64,
            action: action_name(event.as_ref(), change),
            changes: changed_fields(before, after),
            note: None,
            effective_on: None,
            event,
            origin: None,
        });
        Ok(())
    }
}

impl<A> Deref for Tracked<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.state
    }
}
