//! What is measured, and the values that the rounds have given.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    BrokerAlone,
    OneAtATime,
    Drain,
    DrainWithHistory,
    DrainOfBacklog,
    DrainPastDeadLetter,
    DrainOfRuns,
    DrainOfHotAggregate,
    DrainWithOpenTransaction,
    DrainByReplicas(usize),
    Latency(Route, u8),
    Creates,
    PgbenchCreates,
    ConsumeByKernel,
    ConsumeByService,
    FeedIntake,
    PgbenchInbox,
    Page(Page, Size),
    DrainOf(Build),
    WholePathOf(Build),
    StartersOf(Build),
    HireBesideStartersOf(Build),
    WalOf(Build),
    LatencyOf(Build),
    PeakMemory,
    IdleCpu,
    ImportSeconds(Size),
    ImportMemory(Size),
    /// The first import of a nightly file, and a sync of the same file.
    NightlyFirstSeconds,
    NightlySyncSeconds,
    WorkbookSeconds,
    WorkbookMemory,
    HostileImportMemory,
    Healing(Size),
    EraseRequest(Size),
    EraseEverywhere(Size),
    Hire(Neighbour),
    Served(Neighbour),
    Request(Neighbour),
    BareClient,
    Webhooks(Neighbour),
    IntegrationMemory,
    IntegrationIdleCpu,
    /// A page of the desk, by its path; or `worst`, the one with the highest ratio.
    DeskPage(&'static str, Size),
    DeskCalls(Size),
    DeskMemory,
}

/// What another tenant, or another endpoint, is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Neighbour {
    Quiet,
    Disruptive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Build {
    This,
    Released,
}

/// How an event gets to its consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Direct,
    Outbox,
    PastDeadLetter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Page {
    Summary,
    Messages,
    Employees,
    Everyone,
    AsOf,
    ByName,
    Headcount,
    DepartmentHeadcount,
    Search,
    Feed,
    FilteredFeed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    Small,
    Large,
}

#[derive(Default)]
pub struct Samples(HashMap<Measure, Vec<f64>>);

impl Samples {
    pub fn add(&mut self, measure: Measure, value: f64) {
        eprintln!("  {measure:?}: {value:.2}");
        self.0.entry(measure).or_default().push(value);
    }

    /// The median, but the worst for the limits that must always hold.
    pub fn figure(&self, measure: Measure) -> Option<f64> {
        let rank = match measure {
            Measure::PeakMemory
            | Measure::IdleCpu
            | Measure::WorkbookMemory
            | Measure::HostileImportMemory => 100,
            Measure::IntegrationMemory | Measure::IntegrationIdleCpu | Measure::DeskMemory => 100,
            Measure::Served(_) => 0,
            _ => 50,
        };
        self.0.get(&measure).map(|values| percentile(values, rank))
    }
}

pub fn percentile(values: &[f64], rank: u8) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * usize::from(rank) / 100).min(sorted.len() - 1)]
}
