//! The recovery protocol: how a database that has gone back in time is noticed, and healed.
//!
//! A database that is restored from a backup, or replaced by a standby that lagged, has lost its
//! recent past. Nothing inside it can show that, since it is consistent with itself. But the
//! services that it exchanged events with still remember. So each producer compares records with
//! its consumers at intervals, and whichever side has forgotten something repairs itself.
//!
//! This module has the protocol's messages and the two traits that a store implements. The relay
//! (`relay/checks.rs`) and the consumer (`consumer/checks.rs`) only carry the messages. The stores
//! make every decision, and for PostgreSQL those are the SQL functions [listed below](#the-sql).
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | Rewind | A database's loss of its recent past, and the record of that in the same database |
//! | Witness | A service that is trusted to tell what it remembers. Both sides name each other |
//! | Link | What one side stores about one witness: its id, the tokens and a position in its list |
//! | Check | The producer's message to a consumer: a [`Check`] |
//! | Answer | The consumer's reply to it: an [`Answer`] |
//! | Token | A timestamp that one side commits, and that the other stores and echoes |
//! | List | The receipts that a producer holds, or the events that a consumer heard |
//! | Gap | A part of a list that retention purged before it could be compared |
//! | Restate | To announce an aggregate's present state again, under a higher version |
//! | Void | To announce that an aggregate which only the lost past knew does not exist |
//!
//! # The exchange
//!
//! ```text
//! producer                                              consumer
//!    |                                                     |
//!    |<--- CheckRequest ------- <producer>.receipts -------|  optional: "check me now"
//!    |                                                     |
//!    |  OutboxRecovery::due_checks                         |
//!    |---- Check, in a marker - <consumer>.events -------->|  waits behind earlier events
//!    |                                                     |  InboxRecovery::answer_check
//!    |<--- Answer, in a report  <producer>.receipts -------|  follows their receipts
//!    |  OutboxRecovery::note_reply                         |
//! ```
//!
//! A check is due once in each `reconcile_after`, and at once while a list has more pages. It waits
//! its turn in the consumer's queue, so the answer speaks for every event that was sent before it.
//! Any message may be lost, late or repeated, and the next check makes up for that.
//!
//! # How a side notices
//!
//! Both messages begin with the same [`Handshake`], and end with a [`Page`] of the sender's list.
//! Each side judges only *itself*, by what the other remembers of it. There are three tests.
//!
//! 1. **Identity.** Each database has an id, and each side says which id it remembers for the
//!    other. A side that is remembered under another id is *Foreign*, as after a mistyped URL. It
//!    heals nothing until an operator acknowledges that it is to take the other's place.
//! 2. **Tokens.** A side replaces its token only after the peer has echoed it. So an echo is either
//!    the present token, or no later than the previous one if the message was delayed. Any other
//!    echo is a token that this database committed and has forgotten. That shows a rewind even if
//!    no event was lost.
//! 3. **Lists.** A consumer that is shown a receipt for an event which its inbox lacks has
//!    forgotten that event. A producer that is shown an event which its outbox lacks has lost it. A
//!    missing row counts only if it is newer than all that retention has purged.
//!
//! Each side keeps its own position in the other's list. A restore takes that position back too, so
//! just the part that may be lost is compared again.
//!
//! A side learns that its *peer* went back from [`Handshake::rewound_at`]. It then reads the peer's
//! list again from the start, because that is no longer the list which it had read.
//!
//! # From Healing to Healed
//!
//! A rewind begins as *Healing*. The relay and the consumer do step 2, and `postgres::Healer` does
//! the steps after it, calling the application's `postgres::Restater`.
//!
//! 1. The version floor rises to the present time in microseconds. Every later change takes at
//!    least that version, and so outranks whatever the lost past issued.
//! 2. The lists are compared to their ends. As a consumer, the service names the events that it
//!    [forgot](Answer::forgotten), and their producer sends them again. As a producer, it records
//!    the events that it lost. It cannot get those back, since a list holds no payloads.
//! 3. Once the witnesses have told all that they know, each aggregate that lost an event is
//!    restated. This waits for step 2 because an event that comes again may bring a record back.
//! 4. Each of those aggregates that no longer exists is voided.
//! 5. If there was a gap, nobody knows what was lost in it, so both sides restate all aggregates.
//! 6. Each witness must *agree*: in an exchange that began after the last restatement, its list was
//!    read to the end, and the producer [owed](Check::owes) the consumer nothing.
//! 7. Events that became dead letters since the backup get one more try. The rewind is *Healed*
//!    once none of them, and none that healing sent, is a dead letter.
//!
//! # An example
//!
//! A shop sends orders to a ledger. The shop's database is backed up at 10:00, when its token is
//! `09:59`. At 10:05 the shop changes order 3 and creates order 11, and the ledger handles both
//! events. By 10:10 the shop's token is `10:09`. Then the backup is restored.
//!
//! 1. The shop sends a check with the token `09:59`, and with its old position in the ledger's
//!    list.
//! 2. The ledger has every event whose receipt the check lists, so it has not gone back. Its answer
//!    echoes `10:09`, and lists the events that it heard after that position.
//! 3. The shop does not know the token `10:09`. It records a rewind and raises its version floor.
//!    Its outbox lacks the two events from 10:05, so it records them as lost.
//! 4. The healer restates order 3 as the backup has it. That has the higher version, so it replaces
//!    the lost change at the ledger. Order 11 does not exist, so it is voided.
//! 5. The ledger handles both, and answers a later check. The rewind is Healed. It still lists the
//!    two lost events, so that people can enter those changes again.
//!
//! Had the *ledger* been restored, it would have found two receipts in a check for events that its
//! inbox lacks. Its answer would have named them, and the shop would have sent them again.
//!
//! # The SQL
//!
//! | File in `sql/` | Part |
//! |---|---|
//! | `links.sql` | The handshake, on either side: ids, tokens and positions |
//! | `checks.sql` | The producer: making a check, and taking in the reply |
//! | `answers.sql` | The consumer: comparing the receipts, and making the answer |
//! | `rewinds.sql` | The record of a rewind, the version floor, and Foreign databases |
//! | `healing.sql` | Steps 3 to 7 |
//!
//! The stores exchange these types, so a field that is added to the SQL must be added here too.
//! `docs/rewinds.md` in the repository describes what users and operators see.

mod messages;
mod stores;

pub use self::{
    messages::{
        Answer, Check, CheckRequest, Handshake, HeardEvent, HeldReceipt, Page, Reply, Timestamp,
    },
    stores::{DueCheck, InboxRecovery, OutboxRecovery},
};
