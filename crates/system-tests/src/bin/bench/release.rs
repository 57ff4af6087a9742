//! This build beside the released programs, in turns on the same servers.

use staffrelay_system_tests::Programs;

use crate::{
    drain::fill_and_drain,
    report::{Build, Measure, Samples},
    requests::create_on,
    site::Site,
};

pub async fn measure(events: u32, round: usize, samples: &mut Samples) {
    let mut builds = [(Build::Released, Programs::Released), (Build::This, Programs::Beside)];
    // Whichever runs second inherits the first one's housekeeping.
    builds.rotate_left(round % 2);
    for (build, programs) in builds.clone() {
        fill_and_drain(&Site::of(programs).await, events, "n", Measure::DrainOf(build), samples).await;
    }
    for (build, programs) in builds {
        create_on(&Site::of(programs).await, Measure::CreatesOf(build), samples).await;
    }
}
