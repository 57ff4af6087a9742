//! The Markdown table that compares each figure with its baseline and its target.

use crate::{
    samples::Samples,
    targets::{LINES, Line, Target},
};

pub fn rounded(value: f64) -> String {
    match value.round() as u64 {
        whole @ 1000.. => format!("{},{:03}", whole / 1000, whole % 1000),
        100.. => format!("{value:.0}"),
        10.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

/// The cells of the columns Must and Aim. `unit` is that of the `judged` value.
fn target_cells(target: Target, judged: f64, unit: &str) -> String {
    let (sign, must, aim) = match target {
        Target::AtLeast { must, aim } => ('≥', Some(must), aim),
        Target::AtMost { must, aim } => ('≤', Some(must), aim),
        Target::Aim(aim) => ('≤', None, aim),
        Target::Unset => return "|".into(),
    };
    let cell = |bound: f64, missed: &str| {
        let is_met = match target {
            Target::AtLeast { .. } => judged >= bound,
            _ => judged <= bound,
        };
        let verdict = if is_met { "met" } else { missed };
        format!("{sign} {bound}{unit} {verdict}")
    };

    match must {
        None => format!("| {}", cell(aim, "missed")),
        Some(must) if must == aim => format!("{} | ", cell(must, "**missed**")),
        Some(must) => format!("{} | {}", cell(must, "**missed**"), cell(aim, "missed")),
    }
}

/// `None` if the run did not take the measure or its baseline.
fn row(line: &Line, samples: &Samples) -> Option<String> {
    let Line {
        title,
        unit,
        target,
        ..
    } = *line;
    let figure = samples.figure(line.measure)?;

    let comparison = match line.baseline {
        Some(baseline) => {
            let baseline = samples.figure(baseline)?;
            let ratio = figure / baseline;
            let targets = target_cells(target, ratio, "×");
            format!(
                "{}{unit} | {}× | {targets}",
                rounded(baseline),
                rounded(ratio)
            )
        }
        None => format!("| | {}", target_cells(target, figure, unit)),
    };
    Some(format!(
        "| {title} | {}{unit} | {comparison} |\n",
        rounded(figure)
    ))
}

pub fn table(samples: &Samples) -> String {
    let rows: String = LINES.iter().filter_map(|line| row(line, samples)).collect();
    format!(
        "| Measure | Figure | Baseline | Ratio | Must | Aim |\n|---|--:|--:|--:|---|---|\n{rows}"
    )
}
