//! Plots as plain SVG, each with its numbers as text.

use maud::{Markup, html};

use super::parts::table;
use crate::words::number;

// The edges of the area that is plotted, in the SVG's own units.
const WIDTH: f64 = 560.0;

const LEFT: f64 = 52.0;
const RIGHT_MARGIN: f64 = 16.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 200.0;

/// The share of a label's width that its bars take together.
const BARS_SHARE: f64 = 0.7;

const MAX_GRID_LINES: u64 = 6;
const MAX_LABELS: usize = 4;

pub struct Series {
    pub name: &'static str,

    /// One for each label.
    pub values: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Line,
    Bars,
}

/// The distance between grid lines: 1, 2 or 5 times a power of ten.
fn grid_step(highest: u64) -> u64 {
    for power in 0..18 {
        for factor in [1, 2, 5] {
            let step = factor * 10_u64.pow(power);
            if step * MAX_GRID_LINES >= highest {
                return step;
            }
        }
    }
    highest
}

/// Where a label's index and a value are in the SVG.
struct Scale {
    label_width: f64,
    grid_step: u64,
    grid_lines: u64,
}

impl Scale {
    fn new(labels: &[String], all_series: &[Series]) -> Self {
        let values = all_series.iter().flat_map(|series| &series.values);
        let highest = values.copied().max().unwrap_or_default().max(1);
        let grid_step = grid_step(highest);
        Self {
            label_width: (WIDTH - LEFT - RIGHT_MARGIN) / labels.len().max(1) as f64,
            grid_step,
            grid_lines: highest.div_ceil(grid_step),
        }
    }

    fn x(&self, index: usize) -> f64 {
        (LEFT + self.label_width * (index as f64 + 0.5)).round()
    }

    fn y(&self, value: u64) -> f64 {
        let top_value = (self.grid_step * self.grid_lines) as f64;
        (BOTTOM - (BOTTOM - TOP) * value as f64 / top_value).round()
    }
}

fn axes(scale: &Scale, labels: &[String]) -> Markup {
    let label_step = labels.len().div_ceil(MAX_LABELS).max(1);
    html! {
        @for grid_line in 0..=scale.grid_lines {
            @let value = grid_line * scale.grid_step;
            @let y = scale.y(value);
            line x1=(LEFT) x2=(WIDTH) y1=(y) y2=(y) {}
            text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" { (number(value)) }
        }
        // Counting from the end always shows the newest label.
        @for (index, label) in labels.iter().enumerate().rev().step_by(label_step) {
            text x=(scale.x(index)) y="222" text-anchor="middle" { (label) }
        }
    }
}

fn tooltip(series: &Series, label: &str, value: u64) -> Markup {
    html! { title { (series.name) ", " (label) ": " (number(value)) } }
}

fn line(scale: &Scale, labels: &[String], series: &Series) -> Markup {
    let mut points = String::new();
    for (index, value) in series.values.iter().enumerate() {
        points += &html! { (scale.x(index)) "," (scale.y(*value)) " " }.into_string();
    }

    html! {
        polyline points=(points) {}
        @for (index, (value, label)) in series.values.iter().zip(labels).enumerate() {
            circle cx=(scale.x(index)) cy=(scale.y(*value)) r="3.5" {
                (tooltip(series, label, *value))
            }
        }
    }
}

/// The bars of one series. At each label, those of all series stand side by side.
fn bars(scale: &Scale, labels: &[String], all_series: &[Series], position: usize) -> Markup {
    let series = &all_series[position];
    let width = scale.label_width * BARS_SHARE / all_series.len() as f64;
    let half_group = scale.label_width * (BARS_SHARE / 2.0);
    html! {
        @for (index, (value, label)) in series.values.iter().zip(labels).enumerate() {
            @let x = scale.x(index) - half_group + width * position as f64;
            @let y = scale.y(*value);
            rect x=(x) y=(y) width=(width) height=(BOTTOM - y) { (tooltip(series, label, *value)) }
        }
    }
}

fn numbers_table(labels: &[String], all_series: &[Series]) -> Markup {
    let mut headers = vec!["Month"];
    headers.extend(all_series.iter().map(|series| series.name));
    let rows = html! {
        @for (index, label) in labels.iter().enumerate() {
            tr {
                td { (label) }
                @for series in all_series {
                    td { (number(series.values[index])) }
                }
            }
        }
    };

    table(&headers, rows)
}

/// Values over time, from a zero line.
pub fn over_time(title: &str, shape: Shape, labels: &[String], all_series: &[Series]) -> Markup {
    let scale = Scale::new(labels, all_series);
    html! {
        figure.plot {
            svg
                viewBox={ "0 0 " (WIDTH) " 228" }
                role="img"
                aria-label={ (title) ". The numbers follow." }
            {
                (axes(&scale, labels))
                @for (position, series) in all_series.iter().enumerate() {
                    g class={ "series" (position) } {
                        @match shape {
                            Shape::Line => (line(&scale, labels, series)),
                            Shape::Bars => (bars(&scale, labels, all_series, position)),
                        }
                    }
                }
            }
            @if all_series.len() > 1 {
                figcaption {
                    @for (position, series) in all_series.iter().enumerate() {
                        span class={ "key series" (position) } { (series.name) }
                    }
                }
            }
        }
        details {
            summary { "Show the numbers" }
            (numbers_table(labels, all_series))
        }
    }
}

pub struct RankingRow {
    pub name: String,
    pub value: u64,
    pub remark: String,
}

/// A horizontal bar for each row, with its value and its remark beside it.
pub fn ranking(rows: &[RankingRow]) -> Markup {
    let values = rows.iter().map(|row| row.value);
    let highest = values.max().unwrap_or_default().max(1);
    html! {
        dl.ranking {
            @for row in rows {
                div {
                    dt { (row.name) }
                    dd {
                        svg.series0 aria-hidden="true" {
                            rect width={ (row.value * 100 / highest) "%" } height="100%" rx="3" {}
                        }
                        span {
                            strong { (number(row.value)) }
                            " " (row.remark)
                        }
                    }
                }
            }
        }
    }
}
