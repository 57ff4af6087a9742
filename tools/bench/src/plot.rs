//! The drain rates as a bar chart.

use crate::{
    report::rounded,
    samples::{Measure, Samples},
};

const ROW_HEIGHT: usize = 26;
const MAX_BAR_LENGTH: f64 = 420.0;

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
    let mut bars = Vec::new();
    let mut highest_rate: f64 = 1.0;
    for (label, measure) in BARS {
        if let Some(rate) = samples.figure(measure) {
            bars.push((label, rate));
            highest_rate = highest_rate.max(rate);
        }
    }

    let height = 48 + bars.len() * ROW_HEIGHT;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="750" height="{height}"
font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="260" y="24" font-weight="bold">Events confirmed per second</text>
"#
    );
    for (index, (label, rate)) in bars.into_iter().enumerate() {
        svg += &bar(index, label, rate, rate / highest_rate * MAX_BAR_LENGTH);
    }
    svg + "</svg>\n"
}

fn bar(index: usize, label: &str, rate: f64, length: f64) -> String {
    let top = 40 + index * ROW_HEIGHT;
    let text_y = top + 14;
    let rate_x = 266.0 + length;
    let rate = rounded(rate);
    let colour = if label.starts_with("Baseline") {
        "#8c959f"
    } else {
        "#0969da"
    };
    format!(
        r#"<text x="250" y="{text_y}" text-anchor="end">{label}</text>
<rect x="260" y="{top}" width="{length:.1}" height="18" fill="{colour}"/>
<text x="{rate_x:.1}" y="{text_y}">{rate}</text>
"#
    )
}
