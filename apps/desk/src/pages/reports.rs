//! Reports, with plots.

use std::ops::RangeInclusive;

use api_types::{
    assets::{Outstanding, StockReport},
    employees::{HeadcountMonth, HeadcountReport},
    recruitment::{Funnel, HiringReport},
};
use chrono::Months;
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::{
    api::ApiResult,
    context::RequestContext,
    input::{RequestInput, link},
    permission::Permission,
    response::{PageResult, render},
    view::{
        parts::{card, definition, empty, filter_select, heading, or_missing, table},
        plot::{RankingRow, Series, Shape, over_time, ranking},
    },
    words::{count, label, number},
};

const DEFAULT_MONTHS: u32 = 12;
const MAX_MONTHS: u32 = 120;
const PERIODS: [(&str, &str); 3] = [("12", "12 months"), ("24", "2 years"), ("60", "5 years")];

/// Leavers are grouped by the days since their last day.
struct AgeGroup {
    name: &'static str,
    days: RangeInclusive<i64>,
}

const AGE_GROUPS: [AgeGroup; 4] = [
    AgeGroup {
        name: "Up to a week",
        days: i64::MIN..=7,
    },
    AgeGroup {
        name: "Up to a month",
        days: 8..=30,
    },
    AgeGroup {
        name: "Up to 3 months",
        days: 31..=91,
    },
    AgeGroup {
        name: "Longer",
        days: 92..=i64::MAX,
    },
];

fn series(
    name: &'static str,
    months: &[HeadcountMonth],
    value: fn(&HeadcountMonth) -> i64,
) -> Series {
    let values = months.iter().map(|month| value(month).unsigned_abs());
    Series {
        name,
        values: values.collect(),
    }
}

fn plot_card(
    report: &ApiResult<HeadcountReport>,
    title: &str,
    aside: &str,
    shape: Shape,
    all_series: &[Series],
) -> Markup {
    let body = or_missing(report, |report| {
        let mut values = all_series.iter().flat_map(|series| &series.values);
        if values.all(|value| *value == 0) {
            return empty("There is nobody to count in these months.");
        }

        let labels: Vec<_> = report
            .items
            .iter()
            .map(|month| month.date.format("%b %Y").to_string())
            .collect();
        over_time(title, shape, &labels, all_series)
    });

    card(title, aside, body)
}

fn headcount_cards(report: &ApiResult<HeadcountReport>) -> Markup {
    let months = report.as_ref().map_or(&[][..], |report| &report.items);
    let headcount = [series("Headcount", months, |month| month.headcount)];
    let movements = [
        series("Joiners", months, |month| month.joiners),
        series("Leavers", months, |month| month.leavers),
    ];
    html! {
        (plot_card(report, "Headcount", "At each month’s end", Shape::Line, &headcount))
        (plot_card(report, "Joiners and leavers", "In each month", Shape::Bars, &movements))
    }
}

fn headcount_figures(months: &[HeadcountMonth]) -> Markup {
    let Some(last_month) = months.last() else {
        return html! {};
    };
    let joiners: i64 = months.iter().map(|month| month.joiners).sum();
    let leavers: i64 = months.iter().map(|month| month.leavers).sum();
    html! {
        (definition("Employed at this month’s end", Some(number(last_month.headcount))))
        (definition("Joined in the period", Some(number(joiners))))
        (definition("Left in the period", Some(number(leavers))))
    }
}

fn funnel_card(funnel: &ApiResult<Funnel>) -> Markup {
    card(
        "Hiring funnel",
        "Applications that came this far",
        or_missing(funnel, funnel_ranking),
    )
}

fn funnel_ranking(funnel: &Funnel) -> Markup {
    let applied = funnel.items.first().map_or(0, |stage| stage.reached);
    if applied == 0 {
        return empty("Nobody has applied yet.");
    }

    let mut rows = Vec::new();
    for stage in &funnel.items {
        let rounded_percent = (stage.reached * 100 + applied / 2) / applied;
        rows.push(RankingRow {
            name: label(&stage.stage),
            value: stage.reached.unsigned_abs(),
            remark: format!("· {rounded_percent}%"),
        });
    }

    ranking(&rows)
}

fn outstanding_card(context: &RequestContext, leavers: &ApiResult<Vec<Outstanding>>) -> Markup {
    let list_link = html! { a href="/equipment/owed" { "Who owes what" } };
    let body = or_missing(leavers, |leavers| outstanding_ranking(context, leavers));
    card("Outstanding equipment", list_link, body)
}

fn outstanding_ranking(context: &RequestContext, leavers: &[Outstanding]) -> Markup {
    if leavers.is_empty() {
        return empty("No leaver owes anything.");
    }

    let today = context.today();
    let days_gone =
        |leaver: &Outstanding| leaver.last_day.map_or(0, |day| (today - day).num_days());
    let mut rows = Vec::new();
    for group in &AGE_GROUPS {
        let members: Vec<_> = leavers
            .iter()
            .filter(|leaver| group.days.contains(&days_gone(leaver)))
            .collect();
        let remark = match members.len() {
            0 => String::new(),
            size => format!("with {}", count(size, "leaver")),
        };
        let owed: usize = members.iter().map(|leaver| leaver.assets.len()).sum();
        rows.push(RankingRow {
            name: group.name.to_owned(),
            value: owed as u64,
            remark,
        });
    }

    html! {
        p.hint { "Items that leavers still owe, by the time since their last day." }
        (ranking(&rows))
    }
}

fn stock_table(report: &StockReport) -> Markup {
    if report.items.is_empty() {
        return empty("There is no equipment yet.");
    }

    let headers = [
        "Category",
        "Available",
        "~Assigned",
        "~Out of use",
        "Requested",
    ];

    let rows = html! {
        @for stock in &report.items {
            @let list_url = link("/equipment", &json!({ "category": stock.category }));
            tr {
                td {
                    a href=(list_url) { (stock.category) }
                }
                td { (number(stock.available)) }
                td.extra { (number(stock.assigned)) }
                td.extra { (number(stock.out_of_use)) }
                td {
                    (number(stock.requested))
                    @if stock.requested > stock.available {
                        " "
                        span.badge.warning { "Short" }
                    }
                }
            }
        }
    };

    table(&headers, rows)
}

fn headcount_query(context: &RequestContext, input: &RequestInput) -> Value {
    let months = input.param("months").parse().unwrap_or(DEFAULT_MONTHS);
    let earlier_months = Months::new(months.clamp(1, MAX_MONTHS) - 1);
    json!({
        "from": context.today() - earlier_months,
        "to": context.today(),
        "department": input.param("department"),
    })
}

fn heading_with_filters(input: &RequestInput) -> Markup {
    let subtitle = "The department and the period apply to the headcount, joiners and leavers.";
    let filters = html! {
        form.filters action="/reports" {
            label {
                "Department"
                input name="department" value=(input.param("department")) placeholder="All";
            }
            (filter_select(input, "months", "Period", &PERIODS))
            button { "Show" }
        }
    };

    heading("Reports", subtitle, filters)
}

pub async fn page(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Reports)?;

    let employees = context.employees();
    let assets = context.assets();
    let recruitment = context.recruitment();
    let query = headcount_query(&context, &input);
    let (headcount, outstanding, stock, funnel, hiring) = tokio::join!(
        context.if_permitted(Permission::Read, employees.report("headcount", query)),
        context.if_permitted(
            Permission::Read,
            assets.all("reports/outstanding", json!({}))
        ),
        context.if_permitted(Permission::Read, assets.report("stock", json!({}))),
        context.if_permitted(Permission::Recruit, recruitment.report("funnel", json!({}))),
        context.if_permitted(Permission::Recruit, recruitment.get("reports/hiring")),
    );

    let median_days = match hiring {
        Some(Ok(HiringReport {
            median_days_to_hire: Some(days),
            ..
        })) => Some(days.to_string()),
        _ => None,
    };

    let body = html! {
        @if headcount.is_some() {
            (heading_with_filters(&input))
        } @else {
            (heading("Reports", "", html! {}))
        }
        dl.figures {
            @if let Some(Ok(HeadcountReport { items })) = &headcount {
                (headcount_figures(items))
            }
            (definition("Median days to a hire", median_days))
        }
        .cards {
            @if let Some(headcount) = &headcount {
                (headcount_cards(headcount))
            }
            @if let Some(funnel) = &funnel {
                (funnel_card(funnel))
            }
            @if let Some(outstanding) = &outstanding {
                (outstanding_card(&context, outstanding))
            }
            @if let Some(stock) = &stock {
                (card("Stock", "", or_missing(stock, stock_table)))
            }
        }
    };

    Ok(render("Reports", body))
}
