//! The drain rates as a bar chart.

use crate::report::{Measure, Samples, rounded};

const BARS: [(&str, Measure); 11] = [
    ("Baseline: the broker alone", Measure::BrokerAlone),
    ("Drain", Measure::Drain),
    (
        "with a large table of Processed rows",
        Measure::DrainWithHistory,
    ),
    ("of a large backlog", Measure::DrainOfBacklog),
    (
        "past rows behind a dead letter",
        Measure::DrainPastDeadLetter,
    ),
    ("with 10 events per aggregate", Measure::DrainOfRuns),
    (
        "beside an open transaction",
        Measure::DrainWithOpenTransaction,
    ),
    ("by 2 replicas", Measure::DrainByReplicas(2)),
    ("by 4 replicas", Measure::DrainByReplicas(4)),
    ("of one hot aggregate", Measure::DrainOfHotAggregate),
    ("Baseline: one row at a time", Measure::OneAtATime),
];

pub fn drain_rates(samples: &Samples) -> String {
    let bars: Vec<_> = BARS
        .iter()
        .filter_map(|&(label, measure)| Some((label, samples.figure(measure)?)))
        .collect();
    let longest = bars.iter().map(|&(_, rate)| rate).fold(1.0, f64::max);
    let draw = |(place, &(label, rate)): (usize, &(&str, f64))| {
        let top = 40 + place * 26;
        let length = rate / longest * 420.0;
        let colour = if label.starts_with("Baseline") {
            "#8c959f"
        } else {
            "#0969da"
        };
        format!(
            r#"<text x="250" y="{line}" text-anchor="end">{label}</text>
<rect x="260" y="{top}" width="{length:.1}" height="18" fill="{colour}"/>
<text x="{:.1}" y="{line}">{}</text>
"#,
            266.0 + length,
            rounded(rate),
            line = top + 14,
        )
    };
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="750" height="{}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="260" y="24" font-weight="bold">Events confirmed per second</text>
{}</svg>
"#,
        48 + bars.len() * 26,
        bars.iter().enumerate().map(draw).collect::<String>()
    )
}
