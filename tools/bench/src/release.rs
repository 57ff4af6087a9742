//! This build beside the released programs, in turns on the same servers.

use anyhow::Result;
use system_tests::Programs;

use crate::{
    drain::fill_and_drain,
    latency,
    report::{Build, Measure, Samples},
    site::Site,
    wal, whole_path,
};

/// Whichever runs second inherits the first one's housekeeping, so they take turns at it.
fn in_turn(round: usize) -> [(Build, Programs); 2] {
    let mut builds = [
        (Build::Released, Programs::Released),
        (Build::This, Programs::Beside),
    ];
    builds.rotate_left(round % 2);
    builds
}

pub async fn measure(events: u32, round: usize, samples: &mut Samples) -> Result<()> {
    for (build, programs) in in_turn(round) {
        whole_path::creates(programs, build, samples).await;
    }
    for (build, programs) in in_turn(round) {
        whole_path::starters(programs, build, samples).await;
    }
    for (build, programs) in in_turn(round) {
        fill_and_drain(
            &Site::of(programs).await,
            events,
            "n",
            Measure::DrainOf(build),
            samples,
        )
        .await;
    }
    for (build, programs) in in_turn(round) {
        samples.add(
            Measure::WalOf(build),
            wal::bytes_for_an_event(&Site::of(programs).await, events / 4).await?,
        );
    }
    for (build, programs) in in_turn(round) {
        samples.add(
            Measure::LatencyOf(build),
            latency::of_the_service(&Site::of(programs).await).await?,
        );
    }
    Ok(())
}
