//! An upgrade that rolls, although the manual says to stop the old replicas first.

use futures_util::future::join_all;
use reqwest::Method;
use system_tests::{Api, Programs, Replica, listed};
use test_support::wait_until;

use crate::installation::Installation;

/// The services whose new replica does not wait while a released one runs.
pub async fn migrated_beside_the_release(installation: &mut Installation) -> Vec<String> {
    installation.system.programs = Programs::Beside;
    unexpected_starts(
        installation,
        "waits for an older replica to stop",
        "migrated while the release was running",
    )
    .await
}

/// The services whose released program starts on the upgraded database.
pub async fn release_started(installation: &mut Installation) -> Vec<String> {
    installation.system.programs = Programs::Released;
    unexpected_starts(
        installation,
        "a newer release has migrated this database",
        "started on the upgraded database",
    )
    .await
}

/// Starts one more replica of each service, and gives a fault for each that becomes ready before it
/// logs these words.
async fn unexpected_starts(installation: &Installation, words: &str, fault: &str) -> Vec<String> {
    let of_service = async |service: usize| {
        let replica = installation.system.spawn_another(service);
        let poll = async || (replica.log().contains(words), is_ready(&replica).await);
        let (_, is_ready) = wait_until(words, poll, |(has_said_so, is_ready)| {
            *has_said_so || *is_ready
        })
        .await;
        is_ready.then(|| format!("{} {fault}", listed(service).name))
    };
    join_all(installation.system.services().into_iter().map(of_service))
        .await
        .into_iter()
        .flatten()
        .collect()
}

async fn is_ready(replica: &Replica) -> bool {
    Api::try_send(replica.request(Method::GET, "/health/ready"))
        .await
        .is_ok_and(|answer| answer.status == 200)
}
