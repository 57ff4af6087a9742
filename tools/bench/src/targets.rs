//! The lines of the report: each measure with its baseline and its target.

use self::Target::{Aim, AtLeast, AtMost, Unset};
use crate::samples::{
    Build::{Released, This},
    Measure, Neighbour, Page,
    Route::{Direct, Outbox, PastDeadLetter},
    Size::{Large, Small},
};

/// Bounds on the ratio to the baseline, or on the figure itself where there is no baseline.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast {
        must: f64,
        aim: f64,
    },
    AtMost {
        must: f64,
        aim: f64,
    },
    /// At most this, with no must.
    Aim(f64),
    Unset,
}

pub struct Line {
    pub title: &'static str,
    pub measure: Measure,
    pub unit: &'static str,
    pub baseline: Option<Measure>,
    pub target: Target,
}

pub const LINES: &[Line] = &[
    Line {
        title: "Drain, against the broker alone",
        measure: Measure::Drain,
        unit: "/s",
        baseline: Some(Measure::BrokerAlone),
        target: AtLeast {
            must: 0.45,
            aim: 0.6,
        },
    },
    Line {
        title: "Drain, against one row at a time",
        measure: Measure::Drain,
        unit: "/s",
        baseline: Some(Measure::OneAtATime),
        target: Unset,
    },
    Line {
        title: "Commit to consumer, p50, against a direct publish",
        measure: Measure::Latency(Outbox, 50),
        unit: " ms",
        baseline: Some(Measure::Latency(Direct, 50)),
        target: AtMost {
            must: 2.0,
            aim: 1.3,
        },
    },
    Line {
        title: "The same, p99",
        measure: Measure::Latency(Outbox, 99),
        unit: " ms",
        baseline: Some(Measure::Latency(Direct, 99)),
        target: AtMost {
            must: 4.0,
            aim: 2.0,
        },
    },
    Line {
        title: "Drain with a large table of Processed rows",
        measure: Measure::DrainWithHistory,
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: AtLeast {
            must: 0.8,
            aim: 1.0,
        },
    },
    Line {
        title: "Drain of a large backlog",
        measure: Measure::DrainOfBacklog,
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: AtLeast {
            must: 0.8,
            aim: 1.0,
        },
    },
    Line {
        title: "Drain past rows behind a dead letter",
        measure: Measure::DrainPastDeadLetter,
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: AtLeast {
            must: 0.8,
            aim: 1.0,
        },
    },
    Line {
        title: "Commit to consumer past them, p50",
        measure: Measure::Latency(PastDeadLetter, 50),
        unit: " ms",
        baseline: Some(Measure::Latency(Outbox, 50)),
        target: AtMost {
            must: 2.0,
            aim: 1.0,
        },
    },
    Line {
        title: "Drain with 10 events in a row per aggregate",
        measure: Measure::DrainOfRuns,
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: AtLeast {
            must: 0.6,
            aim: 0.9,
        },
    },
    Line {
        title: "`POST /api/employees`, against pgbench",
        measure: Measure::Creates,
        unit: "/s",
        baseline: Some(Measure::PgbenchCreates),
        target: AtLeast {
            must: 0.35,
            aim: 0.6,
        },
    },
    Line {
        title: "Consume with an empty handler, against pgbench",
        measure: Measure::ConsumeByKernel,
        unit: "/s",
        baseline: Some(Measure::PgbenchInbox),
        target: AtLeast {
            must: 0.5,
            aim: 1.0,
        },
    },
    Line {
        title: "Consume with the asset service's handler",
        measure: Measure::ConsumeByService,
        unit: "/s",
        baseline: Some(Measure::PgbenchInbox),
        target: Unset,
    },
    Line {
        title: "`/diagnostics/outbox`, large table against small",
        measure: Measure::Page(Page::Summary, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Summary, Small)),
        target: AtMost {
            must: 5.0,
            aim: 2.0,
        },
    },
    Line {
        title: "A filtered message page, the same",
        measure: Measure::Page(Page::Messages, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Messages, Small)),
        target: AtMost {
            must: 5.0,
            aim: 2.0,
        },
    },
    Line {
        title: "An employee page, the same",
        measure: Measure::Page(Page::Employees, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Employees, Small)),
        target: AtMost {
            must: 5.0,
            aim: 2.0,
        },
    },
    Line {
        title: "Creates until both receipts are stored, against the release",
        measure: Measure::WholePathOf(This),
        unit: "/s",
        baseline: Some(Measure::WholePathOf(Released)),
        target: AtLeast {
            must: 0.9,
            aim: 0.9,
        },
    },
    Line {
        title: "The release's time for 20,000 starters' kits, against this build's",
        measure: Measure::StartersOf(Released),
        unit: " s",
        baseline: Some(Measure::StartersOf(This)),
        target: AtLeast {
            must: 0.9,
            aim: 0.9,
        },
    },
    Line {
        title: "Another tenant's hire to its kit meanwhile, against their time",
        measure: Measure::HireBesideStartersOf(This),
        unit: " s",
        baseline: Some(Measure::StartersOf(This)),
        target: Aim(0.1),
    },
    Line {
        title: "The same in the release",
        measure: Measure::HireBesideStartersOf(Released),
        unit: " s",
        baseline: Some(Measure::StartersOf(Released)),
        target: Unset,
    },
    Line {
        title: "Drain, against the release",
        measure: Measure::DrainOf(This),
        unit: "/s",
        baseline: Some(Measure::DrainOf(Released)),
        target: AtLeast {
            must: 0.9,
            aim: 0.9,
        },
    },
    Line {
        title: "WAL for an event with two receipts, the same",
        measure: Measure::WalOf(This),
        unit: " B",
        baseline: Some(Measure::WalOf(Released)),
        target: AtMost {
            must: 1.1,
            aim: 1.1,
        },
    },
    Line {
        title: "A create's answer to its consumer, p50, the same",
        measure: Measure::LatencyOf(This),
        unit: " ms",
        baseline: Some(Measure::LatencyOf(Released)),
        target: AtMost {
            must: 1.1,
            aim: 1.1,
        },
    },
    Line {
        title: "A service's highest memory in these",
        measure: Measure::PeakMemory,
        unit: " MiB",
        baseline: None,
        target: AtMost {
            must: 96.0,
            aim: 48.0,
        },
    },
    Line {
        title: "An idle service's highest CPU",
        measure: Measure::IdleCpu,
        unit: "%",
        baseline: None,
        target: AtMost {
            must: 1.0,
            aim: 1.0,
        },
    },
    Line {
        title: "Drain of one hot aggregate",
        measure: Measure::DrainOfHotAggregate,
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: Unset,
    },
    Line {
        title: "Drain beside an open transaction",
        measure: Measure::DrainWithOpenTransaction,
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: Unset,
    },
    Line {
        title: "Drain by 2 replicas, against 1",
        measure: Measure::DrainByReplicas(2),
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: Unset,
    },
    Line {
        title: "Drain by 4 replicas, against 1",
        measure: Measure::DrainByReplicas(4),
        unit: "/s",
        baseline: Some(Measure::Drain),
        target: Unset,
    },
    Line {
        title: "Import of 50,000 rows, against 5,000",
        measure: Measure::ImportSeconds(Large),
        unit: " s",
        baseline: Some(Measure::ImportSeconds(Small)),
        target: AtMost {
            must: 10.0,
            aim: 10.0,
        },
    },
    Line {
        title: "Its peak memory",
        measure: Measure::ImportMemory(Large),
        unit: " MiB",
        baseline: Some(Measure::ImportMemory(Small)),
        target: AtMost {
            must: 10.0,
            aim: 10.0,
        },
    },
    Line {
        title: "Sync of 20,000 unchanged rows, against their first import",
        measure: Measure::NightlySyncSeconds,
        unit: " s",
        baseline: Some(Measure::NightlyFirstSeconds),
        target: AtMost {
            must: 0.5,
            aim: 0.5,
        },
    },
    Line {
        title: "Import of 50,000 rows as a workbook, against CSV",
        measure: Measure::WorkbookSeconds,
        unit: " s",
        baseline: Some(Measure::ImportSeconds(Large)),
        target: AtMost {
            must: 2.0,
            aim: 2.0,
        },
    },
    Line {
        title: "The workbook's peak memory",
        measure: Measure::WorkbookMemory,
        unit: " MiB",
        baseline: None,
        target: AtMost {
            must: 400.0,
            aim: 400.0,
        },
    },
    Line {
        title: "Healing 100 lost events among 100,000 employees, against 10,000",
        measure: Measure::Healing(Large),
        unit: " s",
        baseline: Some(Measure::Healing(Small)),
        target: AtMost {
            must: 2.0,
            aim: 2.0,
        },
    },
    Line {
        title: "The request that erases one among 100,000 employees, against 10,000",
        measure: Measure::EraseRequest(Large),
        unit: " ms",
        baseline: Some(Measure::EraseRequest(Small)),
        target: AtMost {
            must: 2.0,
            aim: 2.0,
        },
    },
    Line {
        title: "From that request until every service has erased them, the same",
        measure: Measure::EraseEverywhere(Large),
        unit: " ms",
        baseline: Some(Measure::EraseEverywhere(Small)),
        target: AtMost {
            must: 2.0,
            aim: 2.0,
        },
    },
    Line {
        title: "An `asOf` page among 100,000 employees, against an ordinary page",
        measure: Measure::Page(Page::AsOf, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Everyone, Large)),
        target: AtMost {
            must: 3.0,
            aim: 3.0,
        },
    },
    Line {
        title: "A page in the order of names, the same",
        measure: Measure::Page(Page::ByName, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Everyone, Large)),
        target: Unset,
    },
    Line {
        title: "A year's headcount of 100,000 employees, against 10,000",
        measure: Measure::Page(Page::Headcount, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Headcount, Small)),
        target: AtMost {
            must: 10.0,
            aim: 10.0,
        },
    },
    Line {
        title: "That of one department, the same",
        measure: Measure::Page(Page::DepartmentHeadcount, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::DepartmentHeadcount, Small)),
        target: AtMost {
            must: 10.0,
            aim: 10.0,
        },
    },
    Line {
        title: "A search that finds nobody, the same",
        measure: Measure::Page(Page::Search, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Search, Small)),
        target: AtMost {
            must: 10.0,
            aim: 10.0,
        },
    },
    Line {
        title: "Peak memory under the widest files, and twelve of 46 MiB at once",
        measure: Measure::HostileImportMemory,
        unit: " MiB",
        baseline: None,
        target: AtMost {
            must: 400.0,
            aim: 400.0,
        },
    },
    Line {
        title: "A hire to its kit, beside another tenant's 200 failing events",
        measure: Measure::Hire(Neighbour::Disruptive),
        unit: " ms",
        baseline: Some(Measure::Hire(Neighbour::Quiet)),
        target: AtMost {
            must: 3.0,
            aim: 3.0,
        },
    },
    Line {
        title: "Requests that succeed beside another tenant's import of 50,000 rows",
        measure: Measure::Served(Neighbour::Disruptive),
        unit: "%",
        baseline: Some(Measure::Served(Neighbour::Quiet)),
        target: AtLeast {
            must: 1.0,
            aim: 1.0,
        },
    },
    Line {
        title: "Their time, p99",
        measure: Measure::Request(Neighbour::Disruptive),
        unit: " ms",
        baseline: Some(Measure::Request(Neighbour::Quiet)),
        target: Unset,
    },
    Line {
        title: "One tenant's events into the feed, against pgbench",
        measure: Measure::FeedIntake,
        unit: "/s",
        baseline: Some(Measure::PgbenchInbox),
        target: Unset,
    },
    Line {
        title: "Webhooks to one endpoint, against a bare client",
        measure: Measure::Webhooks(Neighbour::Quiet),
        unit: "/s",
        baseline: Some(Measure::BareClient),
        target: AtLeast {
            must: 0.25,
            aim: 0.5,
        },
    },
    Line {
        title: "The same beside an endpoint that never answers, against alone",
        measure: Measure::Webhooks(Neighbour::Disruptive),
        unit: "/s",
        baseline: Some(Measure::Webhooks(Neighbour::Quiet)),
        target: AtLeast {
            must: 0.8,
            aim: 0.8,
        },
    },
    Line {
        title: "A feed page among 1,000,000 events, against 10,000",
        measure: Measure::Page(Page::Feed, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::Feed, Small)),
        target: AtMost {
            must: 2.0,
            aim: 2.0,
        },
    },
    Line {
        title: "One that takes one event in a hundred, the same",
        measure: Measure::Page(Page::FilteredFeed, Large),
        unit: " ms",
        baseline: Some(Measure::Page(Page::FilteredFeed, Small)),
        target: AtMost {
            must: 2.0,
            aim: 2.0,
        },
    },
    Line {
        title: "The integration service's highest memory in these",
        measure: Measure::IntegrationMemory,
        unit: " MiB",
        baseline: None,
        target: AtMost {
            must: 96.0,
            aim: 96.0,
        },
    },
    Line {
        title: "Its highest CPU while idle",
        measure: Measure::IntegrationIdleCpu,
        unit: "%",
        baseline: None,
        target: AtMost {
            must: 1.0,
            aim: 1.0,
        },
    },
    Line {
        title: "The desk's Today with 50,000 employees, against 500",
        measure: Measure::DeskPage("/", Large),
        unit: " ms",
        baseline: Some(Measure::DeskPage("/", Small)),
        target: AtMost {
            must: 3.0,
            aim: 3.0,
        },
    },
    Line {
        title: "Its slowest other page by that ratio, reports and searches aside",
        measure: Measure::DeskPage("worst", Large),
        unit: " ms",
        baseline: Some(Measure::DeskPage("worst", Small)),
        target: AtMost {
            must: 3.0,
            aim: 3.0,
        },
    },
    Line {
        title: "Its search for one person",
        measure: Measure::DeskPage("/people?q=person77@", Large),
        unit: " ms",
        baseline: Some(Measure::DeskPage("/people?q=person77@", Small)),
        target: AtMost {
            must: 3.0,
            aim: 3.0,
        },
    },
    Line {
        title: "Its search for one asset",
        measure: Measure::DeskPage("/equipment?q=LT-77x", Large),
        unit: " ms",
        baseline: Some(Measure::DeskPage("/equipment?q=LT-77x", Small)),
        target: AtMost {
            must: 3.0,
            aim: 3.0,
        },
    },
    Line {
        title: "Its reports",
        measure: Measure::DeskPage("/reports", Large),
        unit: " ms",
        baseline: Some(Measure::DeskPage("/reports", Small)),
        target: Unset,
    },
    Line {
        title: "The most calls that one of its pages makes",
        measure: Measure::DeskCalls(Large),
        unit: "",
        baseline: Some(Measure::DeskCalls(Small)),
        target: AtMost {
            must: 1.0,
            aim: 1.0,
        },
    },
    Line {
        title: "The desk's highest memory in these",
        measure: Measure::DeskMemory,
        unit: " MiB",
        baseline: None,
        target: AtMost {
            must: 96.0,
            aim: 48.0,
        },
    },
];
