//! Plots as plain SVG, each with its numbers as text.

use maud::{Markup, html};

use super::{parts::table, words::number};

const WIDTH: f64 = 560.0;
const LEFT: f64 = 52.0;
const TOP: f64 = 14.0;
const BASE: f64 = 200.0;
const MOST_LINES: u64 = 6;
const MOST_LABELS: usize = 4;

pub struct Series {
    pub name: &'static str,
    pub values: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Line,
    Bars,
}

/// The distance between grid lines: 1, 2 or 5 times a power of ten.
fn grid_step(highest: u64) -> u64 {
    let steps = (0..18).flat_map(|power| [1, 2, 5].map(|step| step * 10_u64.pow(power)));
    steps
        .into_iter()
        .find(|step| step * MOST_LINES >= highest)
        .unwrap_or(highest)
}

/// Values over time, from a zero line.
pub fn over_time(title: &str, shape: Shape, labels: &[String], series: &[Series]) -> Markup {
    let highest = series
        .iter()
        .flat_map(|series| &series.values)
        .copied()
        .max()
        .unwrap_or_default()
        .max(1);
    let step = grid_step(highest);
    let lines = highest.div_ceil(step);
    let slot = (WIDTH - LEFT - 16.0) / labels.len().max(1) as f64;
    let x = |place: usize| (LEFT + slot * (place as f64 + 0.5)).round();
    let y = |value: u64| (BASE - (BASE - TOP) * value as f64 / (step * lines) as f64).round();
    let bar = slot * 0.7 / series.len() as f64;
    let headers: Vec<&str> = ["Month"]
        .into_iter()
        .chain(series.iter().map(|series| series.name))
        .collect();
    html! {
        figure.plot {
            svg viewBox={ "0 0 " (WIDTH) " 228" } role="img" aria-label={ (title) ". The numbers follow." } {
                @for line in (0..=lines).map(|line| line * step) {
                    line x1=(LEFT) x2=(WIDTH) y1=(y(line)) y2=(y(line)) {}
                    text x=(LEFT - 8.0) y=(y(line) + 4.0) text-anchor="end" { (number(line)) }
                }
                @for (place, label) in labels.iter().enumerate().rev().step_by(labels.len().div_ceil(MOST_LABELS).max(1)) {
                    text x=(x(place)) y="222" text-anchor="middle" { (label) }
                }
                @for (rank, Series { name, values }) in series.iter().enumerate() { g class={ "series" (rank) } {
                    @if shape == Shape::Line {
                        polyline points={ @for (place, value) in values.iter().enumerate() { (x(place)) "," (y(*value)) " " } } {

                        }
                    }
                    @for (place, (value, label)) in values.iter().zip(labels).enumerate() {
                        @let tip = html! { title { (name) ", " (label) ": " (number(*value)) } };
                        @if shape == Shape::Line {
                            circle cx=(x(place)) cy=(y(*value)) r="3.5" { (tip) }
                        } @else {
                            rect x=(x(place) - slot * 0.35 + bar * rank as f64) y=(y(*value)) width=(bar) height=(BASE - y(*value)) {
                                (tip)
                            }
                        }
                    }
                } }
            }
            @if series.len() > 1 {
                figcaption {
                    @for (rank, series) in series.iter().enumerate() {
                        span class={ "key series" (rank) } { (series.name) }
                    }
                }
            }
        }
        details { summary { "Show the numbers" } (table(&headers, html! {
            @for (place, label) in labels.iter().enumerate() {
                tr { td { (label) } @for series in series { td { (number(series.values[place])) } } }
            }
        })) }
    }
}

/// A bar for each name, with its value and a remark beside it.
pub fn ranking(rows: &[(String, u64, String)]) -> Markup {
    let highest = rows
        .iter()
        .map(|(_, value, _)| *value)
        .max()
        .unwrap_or_default()
        .max(1);
    html! {
        dl.ranking { @for (name, value, remark) in rows { div {
            dt { (name) }
            dd {
                svg.series0 aria-hidden="true" { rect width={ (value * 100 / highest) "%" } height="100%" rx="3" {} }
                span { strong { (number(*value)) } " " (remark) }
            }
        } } }
    }
}
