//! Measures the services beside their baselines. `scripts/bench` starts the servers and runs this.

mod baselines;
mod consume;
mod desk;
mod drain;
mod erasure;
mod healing;
mod imports;
mod integration;
mod latency;
mod neighbours;
mod past;
mod plot;
mod release;
mod report;
mod requests;
mod rows;
mod site;
mod wal;
mod whole_path;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::report::{Measure, Samples};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The drain and its two baselines
    Drain,
    /// Drains with runs, a dead letter, an open transaction and replicas
    Shapes,
    /// Drains and pages with large tables
    Large,
    Latency,
    Create,
    Consume,
    Idle,
    Import,
    /// A rewind that loses 100 events, among few employees and among many
    Healing,
    /// Erasing one person, among few employees and among many
    Erasure,
    /// `asOf` pages, headcount reports and searches, among few employees and among many
    Past,
    /// One tenant beside another's failing events, long import and huge files
    Neighbours,
    /// Deliveries to one endpoint, alone and beside one that never answers
    Webhooks,
    /// The intake, and a page of a small feed and of a large one
    Feed,
    /// The desk's pages, with few employees and with many
    Desk,
    /// The whole path, the drain, the WAL and the latency, beside the released commit's. It runs
    /// only when named
    Release,
}

/// Measure the services beside their baselines, and print the medians as a table
#[derive(Parser)]
struct Options {
    /// The parts to run; all of them if none is named
    parts: Vec<Part>,
    /// Each round takes every measure once, so that a measure and its baseline share the machine's
    /// moods
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Events in a drain. A large table has ten times as many rows
    #[arg(long, default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(10_000..))]
    events: u32,
    /// Also draw the drain rates in this SVG file
    #[arg(long)]
    plot: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let wants = |part| options.parts.is_empty() || options.parts.contains(&part);
    let events = options.events;
    let samples = &mut Samples::default();
    let large = if wants(Part::Large) {
        Some(drain::LargeTables::fill(events, options.rounds).await)
    } else {
        None
    };
    let companies = if wants(Part::Desk) {
        Some(desk::companies().await)
    } else {
        None
    };

    for round in 1..=options.rounds {
        eprintln!("Round {round} of {}", options.rounds);
        if wants(Part::Drain) {
            baselines::publishing(events, samples).await?;
        }
        if wants(Part::Drain) || wants(Part::Shapes) || wants(Part::Large) {
            drain::plain(events, samples).await;
        }
        if let Some(large) = &large {
            large.drain(events, samples).await?;
            requests::pages(&large.history, samples).await;
        }
        if wants(Part::Shapes) {
            drain::shapes(events, samples).await?;
        }
        if wants(Part::Latency) {
            latency::measure(events, samples).await?;
        }
        if wants(Part::Create) {
            requests::creates(samples).await?;
        }
        if wants(Part::Consume) || wants(Part::Feed) {
            samples.add(
                Measure::PgbenchInbox,
                baselines::pgbench(rows::inbox_entry).await?,
            );
        }
        if wants(Part::Consume) {
            consume::measure(events / 4, samples).await?;
        }
        if wants(Part::Idle) {
            requests::idle(samples).await;
        }
        if wants(Part::Import) {
            imports::measure(samples).await;
            imports::nightly(samples).await;
            imports::workbook(samples).await;
        }
        if wants(Part::Healing) {
            healing::measure(samples).await;
        }
        if wants(Part::Erasure) {
            erasure::measure(samples).await;
        }
        if wants(Part::Past) {
            past::measure(samples).await;
        }
        if wants(Part::Neighbours) {
            neighbours::hires(samples).await;
            neighbours::import(samples).await;
            imports::hostile(samples).await;
        }
        if wants(Part::Webhooks) {
            integration::webhooks(samples).await?;
        }
        if wants(Part::Feed) {
            integration::intake(events / 4, samples).await;
            integration::pages(samples).await;
        }
        if let Some(companies) = &companies {
            desk::measure(companies, samples).await;
        }
        if options.parts.contains(&Part::Release) {
            release::measure(events, round, samples).await?;
        }
    }
    print!("{}", report::table(samples));
    options.plot.map_or(Ok(()), |file| {
        Ok(std::fs::write(file, plot::drain_rates(samples))?)
    })
}
