//! Measures the services beside their baselines. `scripts/bench` starts the servers and runs this.

mod baselines;
mod consume;
mod desk;
mod drain;
mod erasure;
mod fixture;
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
mod samples;
mod targets;
mod wal;
mod whole_path;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::{
    desk::Company,
    drain::LargeTables,
    samples::{Measure, Samples},
};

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
    /// Each round takes every measure once, so that a measure and its baseline run under the
    /// same conditions
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Events in a drain. A large table has ten times as many rows
    #[arg(long, default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(10_000..))]
    events: u32,
    /// Also draw the drain rates in this SVG file
    #[arg(long)]
    plot: Option<PathBuf>,
}

impl Options {
    fn wants(&self, part: Part) -> bool {
        self.parts.is_empty() || self.parts.contains(&part)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let samples = &mut Samples::default();

    // Filling these takes minutes, so all rounds share them.
    let mut large_tables = None;
    if options.wants(Part::Large) {
        large_tables = Some(LargeTables::fill(options.events, options.rounds).await);
    }
    let mut companies = None;
    if options.wants(Part::Desk) {
        companies = Some(desk::companies().await);
    }

    for round in 1..=options.rounds {
        eprintln!("Round {round} of {}", options.rounds);
        measure_outbox(&options, large_tables.as_ref(), samples).await?;
        measure_services(&options, companies.as_ref(), samples).await?;
        if options.parts.contains(&Part::Release) {
            release::measure(options.events, round, samples).await?;
        }
    }

    print!("{}", report::table(samples));
    if let Some(file) = options.plot {
        std::fs::write(file, plot::drain_rates(samples))?;
    }
    Ok(())
}

async fn measure_outbox(
    options: &Options,
    large_tables: Option<&LargeTables>,
    samples: &mut Samples,
) -> Result<()> {
    let events = options.events;
    if options.wants(Part::Drain) {
        baselines::publishing(events, samples).await?;
    }
    if options.wants(Part::Drain) || options.wants(Part::Shapes) || options.wants(Part::Large) {
        drain::plain(events, samples).await;
    }
    if let Some(tables) = large_tables {
        tables.drain(events, samples).await?;
        requests::pages(&tables.history, samples).await;
    }
    if options.wants(Part::Shapes) {
        drain::shapes(events, samples).await?;
    }
    if options.wants(Part::Latency) {
        latency::measure(events, samples).await?;
    }
    Ok(())
}

async fn measure_services(
    options: &Options,
    companies: Option<&[Company; 2]>,
    samples: &mut Samples,
) -> Result<()> {
    let events = options.events;
    if options.wants(Part::Create) {
        requests::creates(samples).await?;
    }
    if options.wants(Part::Consume) || options.wants(Part::Feed) {
        let rate = baselines::pgbench(rows::inbox_entry).await?;
        samples.add(Measure::PgbenchInbox, rate);
    }
    if options.wants(Part::Consume) {
        consume::measure(events / 4, samples).await?;
    }
    if options.wants(Part::Idle) {
        requests::idle(samples).await;
    }
    if options.wants(Part::Import) {
        imports::measure(samples).await;
        imports::nightly(samples).await;
        imports::workbook(samples).await;
    }
    if options.wants(Part::Healing) {
        healing::measure(samples).await;
    }
    if options.wants(Part::Erasure) {
        erasure::measure(samples).await;
    }
    if options.wants(Part::Past) {
        past::measure(samples).await;
    }
    if options.wants(Part::Neighbours) {
        neighbours::hires(samples).await;
        neighbours::import(samples).await;
        imports::hostile(samples).await;
    }
    if options.wants(Part::Webhooks) {
        integration::webhooks(samples).await?;
    }
    if options.wants(Part::Feed) {
        integration::intake(events / 4, samples).await;
        integration::pages(samples).await;
    }
    if let Some(companies) = companies {
        desk::measure(companies, samples).await;
    }
    Ok(())
}
