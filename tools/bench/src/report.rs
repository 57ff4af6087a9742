//! What is measured, the targets, and the table that compares them.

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
    Latency(Path, u8),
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
    Hire(Beside),
    Served(Beside),
    Request(Beside),
    BareClient,
    Webhooks(Beside),
    IntegrationMemory,
    IntegrationIdleCpu,
    /// A page of the desk, by its path; or `worst`, the one with the highest ratio.
    Screen(&'static str, Size),
    ScreenCalls(Size),
    DeskMemory,
}

/// What another tenant, or another endpoint, is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Beside {
    Nothing,
    Trouble,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Build {
    This,
    Released,
}

/// How an event gets to its consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Path {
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

/// What must hold, and the aim. Both bound the ratio, or the figure itself where there is no
/// baseline.
#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64, f64),
    AtMost(f64, f64),
    /// At most this, with no must.
    Aim(f64),
    Unset,
}

type Line = (&'static str, Measure, &'static str, Option<Measure>, Target);

#[rustfmt::skip]
const LINES: &[Line] = {
    use {Build::*, Measure as M, Path::*, Size::*, Target::*};
    &[
        ("Drain, against the broker alone", M::Drain, "/s", Some(M::BrokerAlone), AtLeast(0.45, 0.6)),
        ("Drain, against one row at a time", M::Drain, "/s", Some(M::OneAtATime), Unset),
        ("Commit to consumer, p50, against a direct publish", M::Latency(Outbox, 50), " ms", Some(M::Latency(Direct, 50)), AtMost(2.0, 1.3)),
        ("The same, p99", M::Latency(Outbox, 99), " ms", Some(M::Latency(Direct, 99)), AtMost(4.0, 2.0)),
        ("Drain with a large table of Processed rows", M::DrainWithHistory, "/s", Some(M::Drain), AtLeast(0.8, 1.0)),
        ("Drain of a large backlog", M::DrainOfBacklog, "/s", Some(M::Drain), AtLeast(0.8, 1.0)),
        ("Drain past rows behind a dead letter", M::DrainPastDeadLetter, "/s", Some(M::Drain), AtLeast(0.8, 1.0)),
        ("Commit to consumer past them, p50", M::Latency(PastDeadLetter, 50), " ms", Some(M::Latency(Outbox, 50)), AtMost(2.0, 1.0)),
        ("Drain with 10 events in a row per aggregate", M::DrainOfRuns, "/s", Some(M::Drain), AtLeast(0.6, 0.9)),
        ("`POST /api/employees`, against pgbench", M::Creates, "/s", Some(M::PgbenchCreates), AtLeast(0.35, 0.6)),
        ("Consume with an empty handler, against pgbench", M::ConsumeByKernel, "/s", Some(M::PgbenchInbox), AtLeast(0.5, 1.0)),
        ("Consume with the asset service's handler", M::ConsumeByService, "/s", Some(M::PgbenchInbox), Unset),
        ("`/diagnostics/outbox`, large table against small", M::Page(Page::Summary, Large), " ms", Some(M::Page(Page::Summary, Small)), AtMost(5.0, 2.0)),
        ("A filtered message page, the same", M::Page(Page::Messages, Large), " ms", Some(M::Page(Page::Messages, Small)), AtMost(5.0, 2.0)),
        ("An employee page, the same", M::Page(Page::Employees, Large), " ms", Some(M::Page(Page::Employees, Small)), AtMost(5.0, 2.0)),
        ("Creates until both receipts are stored, against the release", M::WholePathOf(This), "/s", Some(M::WholePathOf(Released)), AtLeast(0.9, 0.9)),
        ("The release's time for 20,000 starters' kits, against this build's", M::StartersOf(Released), " s", Some(M::StartersOf(This)), AtLeast(0.9, 0.9)),
        ("Another tenant's hire to its kit meanwhile, against their time", M::HireBesideStartersOf(This), " s", Some(M::StartersOf(This)), Aim(0.1)),
        ("The same in the release", M::HireBesideStartersOf(Released), " s", Some(M::StartersOf(Released)), Unset),
        ("Drain, against the release", M::DrainOf(This), "/s", Some(M::DrainOf(Released)), AtLeast(0.9, 0.9)),
        ("WAL for an event with two receipts, the same", M::WalOf(This), " B", Some(M::WalOf(Released)), AtMost(1.1, 1.1)),
        ("A create's answer to its consumer, p50, the same", M::LatencyOf(This), " ms", Some(M::LatencyOf(Released)), AtMost(1.1, 1.1)),
        ("A service's highest memory in these", M::PeakMemory, " MiB", None, AtMost(96.0, 48.0)),
        ("An idle service's highest CPU", M::IdleCpu, "%", None, AtMost(1.0, 1.0)),
        ("Drain of one hot aggregate", M::DrainOfHotAggregate, "/s", Some(M::Drain), Unset),
        ("Drain beside an open transaction", M::DrainWithOpenTransaction, "/s", Some(M::Drain), Unset),
        ("Drain by 2 replicas, against 1", M::DrainByReplicas(2), "/s", Some(M::Drain), Unset),
        ("Drain by 4 replicas, against 1", M::DrainByReplicas(4), "/s", Some(M::Drain), Unset),
        ("Import of 50,000 rows, against 5,000", M::ImportSeconds(Large), " s", Some(M::ImportSeconds(Small)), AtMost(10.0, 10.0)),
        ("Its peak memory", M::ImportMemory(Large), " MiB", Some(M::ImportMemory(Small)), AtMost(10.0, 10.0)),
        ("Sync of 20,000 unchanged rows, against their first import", M::NightlySyncSeconds, " s", Some(M::NightlyFirstSeconds), AtMost(0.5, 0.5)),
        ("Import of 50,000 rows as a workbook, against CSV", M::WorkbookSeconds, " s", Some(M::ImportSeconds(Large)), AtMost(2.0, 2.0)),
        ("The workbook's peak memory", M::WorkbookMemory, " MiB", None, AtMost(400.0, 400.0)),
        ("Healing 100 lost events among 100,000 employees, against 10,000", M::Healing(Large), " s", Some(M::Healing(Small)), AtMost(2.0, 2.0)),
        ("The request that erases one among 100,000 employees, against 10,000", M::EraseRequest(Large), " ms", Some(M::EraseRequest(Small)), AtMost(2.0, 2.0)),
        ("From that request until every service has erased them, the same", M::EraseEverywhere(Large), " ms", Some(M::EraseEverywhere(Small)), AtMost(2.0, 2.0)),
        ("An `asOf` page among 100,000 employees, against an ordinary page", M::Page(Page::AsOf, Large), " ms", Some(M::Page(Page::Everyone, Large)), AtMost(3.0, 3.0)),
        ("A page in the order of names, the same", M::Page(Page::ByName, Large), " ms", Some(M::Page(Page::Everyone, Large)), Unset),
        ("A year's headcount of 100,000 employees, against 10,000", M::Page(Page::Headcount, Large), " ms", Some(M::Page(Page::Headcount, Small)), AtMost(10.0, 10.0)),
        ("That of one department, the same", M::Page(Page::DepartmentHeadcount, Large), " ms", Some(M::Page(Page::DepartmentHeadcount, Small)), AtMost(10.0, 10.0)),
        ("A search that finds nobody, the same", M::Page(Page::Search, Large), " ms", Some(M::Page(Page::Search, Small)), AtMost(10.0, 10.0)),
        ("Peak memory under the widest files, and twelve of 46 MiB at once", M::HostileImportMemory, " MiB", None, AtMost(400.0, 400.0)),
        ("A hire to its kit, beside another tenant's 200 failing events", M::Hire(Beside::Trouble), " ms", Some(M::Hire(Beside::Nothing)), AtMost(3.0, 3.0)),
        ("Requests that succeed beside another tenant's import of 50,000 rows", M::Served(Beside::Trouble), "%", Some(M::Served(Beside::Nothing)), AtLeast(1.0, 1.0)),
        ("Their time, p99", M::Request(Beside::Trouble), " ms", Some(M::Request(Beside::Nothing)), Unset),
        ("One tenant's events into the feed, against pgbench", M::FeedIntake, "/s", Some(M::PgbenchInbox), Unset),
        ("Webhooks to one endpoint, against a bare client", M::Webhooks(Beside::Nothing), "/s", Some(M::BareClient), AtLeast(0.25, 0.5)),
        ("The same beside an endpoint that never answers, against alone", M::Webhooks(Beside::Trouble), "/s", Some(M::Webhooks(Beside::Nothing)), AtLeast(0.8, 0.8)),
        ("A feed page among 1,000,000 events, against 10,000", M::Page(Page::Feed, Large), " ms", Some(M::Page(Page::Feed, Small)), AtMost(2.0, 2.0)),
        ("One that takes one event in a hundred, the same", M::Page(Page::FilteredFeed, Large), " ms", Some(M::Page(Page::FilteredFeed, Small)), AtMost(2.0, 2.0)),
        ("The integration service's highest memory in these", M::IntegrationMemory, " MiB", None, AtMost(96.0, 96.0)),
        ("Its highest CPU while idle", M::IntegrationIdleCpu, "%", None, AtMost(1.0, 1.0)),
        ("The desk's Today with 50,000 employees, against 500", M::Screen("/", Large), " ms", Some(M::Screen("/", Small)), AtMost(3.0, 3.0)),
        ("Its slowest other page by that ratio, reports and searches aside", M::Screen("worst", Large), " ms", Some(M::Screen("worst", Small)), AtMost(3.0, 3.0)),
        ("Its search for one person", M::Screen("/people?q=person77@", Large), " ms", Some(M::Screen("/people?q=person77@", Small)), AtMost(3.0, 3.0)),
        ("Its search for one asset", M::Screen("/equipment?q=LT-77x", Large), " ms", Some(M::Screen("/equipment?q=LT-77x", Small)), AtMost(3.0, 3.0)),
        ("Its reports", M::Screen("/reports", Large), " ms", Some(M::Screen("/reports", Small)), Unset),
        ("The most calls that one of its pages makes", M::ScreenCalls(Large), "", Some(M::ScreenCalls(Small)), AtMost(1.0, 1.0)),
        ("The desk's highest memory in these", M::DeskMemory, " MiB", None, AtMost(96.0, 48.0)),
    ]
};

pub fn rounded(value: f64) -> String {
    match value.round() as u64 {
        whole @ 1000.. => format!("{},{:03}", whole / 1000, whole % 1000),
        100.. => format!("{value:.0}"),
        10.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

fn row(&(title, measure, unit, baseline, target): &Line, samples: &Samples) -> Option<String> {
    let figure = samples.figure(measure)?;
    let (judged, judged_unit, compared) = match baseline.map(|baseline| samples.figure(baseline)) {
        Some(base) => (
            figure / base?,
            "×",
            format!("{}{unit} | {}×", rounded(base?), rounded(figure / base?)),
        ),
        None => (figure, unit, "|".into()),
    };
    let verdict = |sign: char, must: f64, aim: f64, holds: fn(&f64, &f64) -> bool| {
        let word = |bound| {
            if holds(&judged, &bound) {
                "met"
            } else {
                "**missed**"
            }
        };
        let aim = if aim == must {
            String::new()
        } else {
            format!("{sign} {aim}{judged_unit} {}", word(aim))
        };
        format!(
            "{sign} {must}{judged_unit} {} | {}",
            word(must),
            aim.replace('*', "")
        )
    };
    let verdict = match target {
        Target::AtLeast(must, aim) => verdict('≥', must, aim, f64::ge),
        Target::AtMost(must, aim) => verdict('≤', must, aim, f64::le),
        Target::Aim(aim) => format!(
            "| ≤ {aim}{judged_unit} {}",
            if judged <= aim { "met" } else { "missed" }
        ),
        Target::Unset => "|".into(),
    };
    Some(format!(
        "| {title} | {}{unit} | {compared} | {verdict} |\n",
        rounded(figure)
    ))
}

pub fn table(samples: &Samples) -> String {
    let rows: String = LINES.iter().filter_map(|line| row(line, samples)).collect();
    format!(
        "| Measure | Figure | Baseline | Ratio | Must | Aim |\n|---|--:|--:|--:|---|---|\n{rows}"
    )
}
