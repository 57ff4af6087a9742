//! Reports, with plots.

use chrono::Months;
use client::records::{
    CategoryStock, FunnelStage, HeadcountMonth, HiringReport, Outstanding, Page,
};
use maud::{Markup, html};
use serde_json::json;

use crate::{
    api::Got,
    entry::Entry,
    outcome::{Outcome, screen},
    rights::Right,
    view::{
        parts::{card, choice, empty, heading, items, or_missing, table},
        plot::{Series, Shape, over_time, ranking},
        words::{count, label, number},
    },
    visit::Visit,
};

const AGES: [(&str, i64); 4] = [
    ("Up to a week", 7),
    ("Up to a month", 30),
    ("Up to 3 months", 91),
    ("Longer", i64::MAX),
];

type Count = fn(&HeadcountMonth) -> u64;

fn figure(value: Option<String>, name: &str) -> Markup {
    html! { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } }
}

fn staff(months: &Got<Page<HeadcountMonth>>) -> Markup {
    let plot = |title: &str, aside: &str, shape: Shape, series: &[(&'static str, Count)]| {
        card(
            title,
            aside,
            or_missing(months, |months| {
                let labels: Vec<_> = months
                    .items
                    .iter()
                    .map(|month| month.date.format("%b %Y").to_string())
                    .collect();
                let series: Vec<_> = series
                    .iter()
                    .map(|(name, of)| Series {
                        name,
                        values: months.items.iter().map(of).collect(),
                    })
                    .collect();
                let is_blank = series
                    .iter()
                    .flat_map(|series| &series.values)
                    .all(|value| *value == 0);
                if is_blank {
                    empty("There is nobody to count in these months.")
                } else {
                    over_time(title, shape, &labels, &series)
                }
            }),
        )
    };
    html! {
        (plot("Headcount", "At each month’s end", Shape::Line, &[("Headcount", |month| month.headcount)]))
        (plot("Joiners and leavers", "In each month", Shape::Bars, &[("Joiners", |month| month.joiners), ("Leavers", |month| month.leavers)]))
    }
}

fn funnel(stages: &Page<FunnelStage>) -> Markup {
    let all = stages.items.first().map_or(0, |stage| stage.reached);
    if all == 0 {
        return empty("Nobody has applied yet.");
    }
    let row = |stage: &FunnelStage| {
        (
            label(&stage.stage),
            stage.reached,
            format!("· {}%", (stage.reached * 100 + all / 2) / all),
        )
    };
    ranking(&stages.items.iter().map(row).collect::<Vec<_>>())
}

fn outstanding(visit: &Visit, leavers: &[Outstanding]) -> Markup {
    if leavers.is_empty() {
        return empty("No leaver owes anything.");
    }
    let age = |leaver: &Outstanding| {
        let days = leaver
            .last_day
            .map_or(0, |day| (visit.today() - day).num_days());
        AGES.iter().position(|(_, most)| days <= *most)
    };
    let row = |(place, (name, _)): (usize, &(&str, i64))| {
        let owed: Vec<u64> = leavers
            .iter()
            .filter(|leaver| age(leaver) == Some(place))
            .map(|leaver| leaver.assets.len() as u64)
            .collect();
        let remark = if owed.is_empty() {
            String::new()
        } else {
            format!("with {}", count(owed.len() as u64, "leaver"))
        };
        ((*name).to_owned(), owed.iter().sum(), remark)
    };
    html! {
        p.hint { "Items that leavers still owe, by the time since their last day." }
        (ranking(&AGES.iter().enumerate().map(row).collect::<Vec<_>>()))
    }
}

fn stock(categories: &Page<CategoryStock>) -> Markup {
    if categories.items.is_empty() {
        return empty("There is no equipment yet.");
    }
    table(
        &[
            "Category",
            "Available",
            "~Assigned",
            "~Out of use",
            "Requested",
        ],
        html! {
            @for stock in &categories.items { tr {
                td { a href=(crate::entry::link("/equipment", &json!({ "category": stock.category }))) { (stock.category) } }
                td { (number(stock.available)) }
                td.extra { (number(stock.assigned)) }
                td.extra { (number(stock.out_of_use)) }
                td {
                    (number(stock.requested)) @if stock.requested > stock.available {
                        " " span.badge.warning { "Short" }
                    }
                }
            } }
        },
    )
}

pub async fn page(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Reports)?;
    let span = entry
        .asked("months")
        .parse()
        .unwrap_or(12_u32)
        .clamp(1, 120);
    let range = json!({ "from": visit.today() - Months::new(span - 1), "to": visit.today(), "department": entry.asked("department") });
    let (months, owing, categories, stages, hiring) = tokio::join!(
        visit.when(
            Right::Read,
            visit
                .employees()
                .report::<Page<HeadcountMonth>>("headcount", range)
        ),
        visit.when(
            Right::Read,
            visit
                .assets()
                .all::<Outstanding>("reports/outstanding", json!({}))
        ),
        visit.when(
            Right::Read,
            visit
                .assets()
                .report::<Page<CategoryStock>>("stock", json!({}))
        ),
        visit.when(
            Right::Recruit,
            visit
                .recruitment()
                .report::<Page<FunnelStage>>("funnel", json!({}))
        ),
        visit.when(
            Right::Recruit,
            visit.recruitment().get::<HiringReport>("reports/hiring")
        ),
    );
    let counted = months
        .as_ref()
        .map(items)
        .filter(|months| !months.is_empty());
    let sum = |of: Count| counted.map(|months| number(months.iter().map(of).sum()));
    let median = hiring.and_then(|report| report.ok()?.median_days_to_hire);
    let filters = html! {
        @if months.is_some() { form.filters action="/reports" {
            label { "Department" input name="department" value=(entry.asked("department")) placeholder="All"; }
            (choice(&entry, "months", "Period", &[("12", "12 months"), ("24", "2 years"), ("60", "5 years")]))
            button { "Show" }
        } }
    };
    Ok(screen(
        "Reports",
        html! {
            (heading("Reports", if months.is_some() {
                "The department and the period apply to the headcount, joiners and leavers."
            } else { "" }, filters))
            dl.figures {
                (figure(counted.and_then(|months| Some(number(months.last()?.headcount))), "Employed at this month’s end"))
                (figure(sum(|month| month.joiners), "Joined in the period"))
                (figure(sum(|month| month.leavers), "Left in the period"))
                (figure(median.map(|days| days.to_string()), "Median days to a hire"))
            }
            .cards {
                @if let Some(months) = &months { (staff(months)) }
                @if let Some(stages) = &stages {
                    (card("Hiring funnel", "Applications that came this far", or_missing(stages, funnel)))
                }
                @if let Some(owing) = &owing {
                    (card("Outstanding equipment", html! {
                        a href="/equipment/owed" { "Who owes what" }
                    }, or_missing(owing, |leavers| outstanding(&visit, leavers))))
                }
                @if let Some(categories) = &categories { (card("Stock", "", or_missing(categories, stock))) }
            }
        },
    ))
}
