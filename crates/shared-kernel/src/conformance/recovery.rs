//! The rules for a store that takes part in the [recovery protocol](crate::recovery).

use std::time::Duration;

use chrono::{TimeDelta, Utc};

use crate::{
    recovery::{Answer, Check, CheckRequest, InboxRecovery, OutboxRecovery, Reply, Timestamp},
    store::OutboxStore,
};

const PRODUCER: &str = "producer";
const CONSUMER: &str = "witness";
const CHECK_INTERVAL: Duration = Duration::from_secs(3600);
/// Two empty stores have compared everything well within this many exchanges.
const MAX_EXCHANGES: usize = 10;

struct Witnesses<'a> {
    producer: &'a dyn OutboxRecovery,
    consumer: &'a dyn InboxRecovery,
}

impl Witnesses<'_> {
    async fn due_check(&self) -> Option<Check> {
        let witnesses = [CONSUMER.to_owned()];
        let due = self
            .producer
            .due_checks(PRODUCER, &witnesses, CHECK_INTERVAL)
            .await;
        Some(due.expect("checks").pop()?.check)
    }

    async fn request_check(&self) -> Check {
        self.reply(Reply::Request(CheckRequest::default())).await;
        self.due_check().await.expect("a request makes a check due")
    }

    async fn answer(&self, check: &Check) -> Answer {
        let answer = self.consumer.answer_check(CONSUMER, PRODUCER, check).await;
        answer.expect("answer")
    }

    async fn reply(&self, reply: Reply) {
        let noted = self
            .producer
            .note_reply(PRODUCER, CONSUMER, &reply, CHECK_INTERVAL)
            .await;
        noted.expect("reply");
    }
}

/// Checks that two stores get to know each other, and that each notices a token which it has
/// forgotten. They must be different stores, and both are left with a rewind.
///
/// # Panics
/// If a store breaks a rule, or the producer's has no [`recovery`](OutboxStore::recovery).
pub async fn check_recovery(producer: &impl OutboxStore, consumer: &impl InboxRecovery) {
    let producer = producer
        .recovery()
        .expect("the store offers its recovery to the relay");
    let witnesses = Witnesses { producer, consumer };
    check_first_exchanges(&witnesses).await;
    check_tokens(&witnesses).await;
}

async fn check_first_exchanges(witnesses: &Witnesses<'_>) {
    let mut check = witnesses
        .due_check()
        .await
        .expect("a new witness is checked at once");
    assert!(
        witnesses.due_check().await.is_none(),
        "the next check waits for the answer"
    );

    for _ in 0..MAX_EXCHANGES {
        let answer = witnesses.answer(&check).await;
        assert_eq!(
            answer.to, check.handshake.database,
            "an answer names the database that asked"
        );
        assert_eq!(answer.asked_at, check.asked_at, "an answer names its check");

        witnesses.reply(Reply::Answer(Box::new(answer))).await;
        match witnesses.due_check().await {
            Some(next) => check = next,
            None => return,
        }
    }
    panic!("once all is compared, the next check waits for its time");
}

async fn check_tokens(witnesses: &Witnesses<'_>) {
    let mut check = witnesses.request_check().await;
    let mut answer = witnesses.answer(&check).await;
    for (own, peer) in [
        (&check.handshake, &answer.handshake),
        (&answer.handshake, &check.handshake),
    ] {
        assert!(own.database.is_some(), "a database has an id");
        assert_eq!(
            peer.peer_database, own.database,
            "each side remembers the other"
        );
        assert_eq!(
            own.is_healing,
            Some(false),
            "an undisturbed link shows no rewind"
        );
    }
    assert_eq!(
        answer.handshake.echo, check.handshake.token,
        "a token is echoed"
    );

    // To a restored database, its peer's echo is later than any token that it knows.
    let forgotten_token = Timestamp::from(Utc::now() + TimeDelta::days(1));

    answer.handshake.echo = Some(forgotten_token.clone());
    witnesses.reply(Reply::Answer(Box::new(answer))).await;
    check = witnesses.request_check().await;
    assert_eq!(
        check.handshake.is_healing,
        Some(true),
        "a producer notices a token that it has forgotten"
    );

    check.handshake.echo = Some(forgotten_token);
    assert_eq!(
        witnesses.answer(&check).await.handshake.is_healing,
        Some(true),
        "a consumer notices a token that it has forgotten"
    );
}
