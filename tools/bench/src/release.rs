//! This build beside the released programs, in turns on the same servers.

use anyhow::Result;
use system_tests::Programs;

use crate::{
    drain::fill_and_drain,
    fixture::Fixture,
    latency,
    samples::{Build, Measure, Samples},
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
        let fixture = Fixture::of(programs).await;
        fill_and_drain(&fixture, events, "n", Measure::DrainOf(build), samples).await;
    }
    for (build, programs) in in_turn(round) {
        let fixture = Fixture::of(programs).await;
        let bytes = wal::bytes_for_an_event(&fixture, events / 4).await?;
        samples.add(Measure::WalOf(build), bytes);
    }
    for (build, programs) in in_turn(round) {
        let fixture = Fixture::of(programs).await;
        let milliseconds = latency::of_the_service(&fixture).await?;
        samples.add(Measure::LatencyOf(build), milliseconds);
    }
    Ok(())
}
