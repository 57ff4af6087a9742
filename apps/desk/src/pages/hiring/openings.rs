//! Openings: their list, their page, and what can be done to one.

use api_types::{
    common::Empty,
    recruitment::{HiringReport, Opening, OpeningStatus},
};
use maud::{Markup, html};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    board::board,
    parts::{LIVE_STATUSES, section_header},
};
use crate::{
    context::RequestContext,
    error::PageError,
    form::{ActionForm, Field, FieldKind, Form, field, take_field, text},
    input::{PathParams, RequestInput},
    lookup::Named,
    permission::Permission,
    response::{PageResult, redirect_with_success, redirect_with_warning, render},
    view::parts::{
        PostButton, back, badge, filter_select, heading, joined, listing, or_missing, search_form,
    },
    words::{explain, label, number},
};

const STATUSES: [(&str, &str); 6] = [
    ("", "Any"),
    ("Draft", ""),
    ("Open", ""),
    ("OnHold", ""),
    ("Filled", ""),
    ("Cancelled", ""),
];

fn seats(opening: &Opening) -> String {
    format!("{} of {} hired", opening.hired, opening.headcount)
}

fn opening_row(opening: &Opening) -> Markup {
    html! {
        td {
            a href=(opening.page_url()) { (opening.title) }
            small { (joined([&opening.department])) }
        }
        td { (seats(opening)) }
        td { (badge(opening.status)) }
    }
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let query = input.params_as_query(&["q", "status", "cursor"]);
    let page = context.recruitment().list("openings", query).await;

    let headers = ["Opening", "Seats", "Status"];
    let status_filter = filter_select(&input, "status", "Status", &STATUSES);
    let body = html! {
        (section_header(&input))
        .card {
            (search_form(&input, "Title or department", status_filter))
            (listing(&input, &page, "There is no such opening.", &headers, opening_row))
        }
    };

    Ok(render("Openings", body))
}

fn fields(stored: Option<&Opening>) -> [Field; 3] {
    [
        text("title", "Job title")
            .required()
            .optional_value(stored.map(|opening| &opening.title)),
        text("department", "Department")
            .optional_value(stored.and_then(|opening| opening.department.as_ref())),
        field("headcount", "People to hire", FieldKind::Integer)
            .required()
            .value(stored.map_or(1, |opening| opening.headcount)),
    ]
}

fn toolbar(opening: &Opening) -> Markup {
    let page_url = opening.page_url();
    let is_open = opening.status == OpeningStatus::Open;
    let can_publish = matches!(opening.status, OpeningStatus::Draft | OpeningStatus::OnHold);
    html! {
        .actions.toolbar {
            @if is_open {
                a.button.primary href={ "/hiring/apply?openingId=" (opening.id) } {
                    "Add a candidate"
                }
                (PostButton::new(format!("{page_url}/hold"), "Put on hold"))
            }
            @if can_publish {
                (PostButton::new(format!("{page_url}/publish"), "Publish").primary())
            }
            a.button href={ (page_url) "/edit" } { "Edit" }
            @if is_open || can_publish {
                a.button href={ (page_url) "/cancel" } { "Cancel the opening" }
            }
            a.button href={ "/hiring/applications?openingId=" (opening.id) } { "All applications" }
        }
    }
}

pub async fn page(context: RequestContext, PathParams(id): PathParams<Uuid>) -> PageResult {
    context.require(Permission::Recruit)?;

    let path = format!("openings/{id}");
    let (opening, board) = tokio::join!(
        context.recruitment().get::<Opening>(&path),
        board(&context, Some(id), "")
    );
    let opening = opening?;

    let summary = joined([&opening.department, &Some(seats(&opening))]);
    let subtitle = html! { (summary) " " (badge(opening.status)) };
    let body = html! {
        (back("/hiring/openings", "Openings"))
        (heading(&opening.title, subtitle, html! {}))
        (toolbar(&opening))
        (board)
    };

    Ok(render(&opening.title, body))
}

pub async fn create(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let api = context.recruitment();
    let title = "Add an opening";
    let form = Form::new(
        &context,
        &input,
        title,
        "Add the opening",
        "/hiring/openings",
    )
    .with(fields(None))
    .with([field("isOpen", "Open it to candidates now", FieldKind::Checkbox).value(true)]);

    let mut body = form.read().await?;
    let should_publish = take_field(&mut body, "isOpen") == Some(json!(true));

    let opening: Opening = form.post(api, "openings", &body).await?;
    let page_url = opening.page_url();
    if !should_publish {
        return Ok(redirect_with_success(
            &page_url,
            "The opening is saved as a draft.",
        ));
    }

    let path = format!("openings/{}/publish", opening.id);
    let key = input.idempotency_key_for("publish");
    if let Err(error) = api.post::<Value>(&path, &key, &Empty {}).await {
        let flash = format!(
            "The opening is saved, but not published. {}",
            explain(&error)
        );
        return Ok(redirect_with_warning(&page_url, flash));
    }

    Ok(redirect_with_success(&page_url, "The opening is open."))
}

fn live_applications(report: &HiringReport) -> Markup {
    let mut lines = Vec::new();
    for status in LIVE_STATUSES {
        if let Some(&count) = report.stages.get(status.as_str())
            && count > 0
        {
            lines.push(format!("{}: {}", label(status.as_str()), number(count)));
        }
    }

    html! {
        @if lines.is_empty() {
            p { "It has no live application." }
        } @else {
            p { "These applications can then lead to no hire:" }
            ul {
                @for line in lines {
                    li { (line) }
                }
            }
        }
    }
}

async fn cancellation_intro(context: &RequestContext, id: Uuid) -> Markup {
    let query = json!({ "openingId": id });
    let report = context.recruitment().report("hiring", query).await;
    html! {
        p {
            "It then makes no more offers or hires, and cannot be opened again. To pause it, put "
            "it on hold instead."
        }
        (or_missing(&report, live_applications))
    }
}

/// Shows and takes the form of an edit, or of an action that has the same name in the API.
pub async fn perform(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, action)): PathParams<(Uuid, String)>,
) -> PageResult {
    context.require(Permission::Recruit)?;

    let mut path = format!("openings/{id}");
    let opening: Opening = context.recruitment().get(&path).await?;
    let page_url = opening.page_url();

    let new_form = |verb: &str, button: &str| {
        let title = format!("{verb} {}", opening.title);
        Form::new(&context, &input, title, button, &page_url)
    };
    let ActionForm { form, flash } = match action.as_str() {
        "edit" => new_form("Edit", "Save")
            .with(fields(Some(&opening)))
            .editing(opening.version)
            .on_success("Saved."),
        "publish" => new_form("Publish", "Publish").on_success("The opening is open."),
        "hold" => new_form("Hold", "Put on hold").on_success("The opening is on hold."),
        "cancel" => new_form("Cancel", "Cancel the opening")
            .intro(cancellation_intro(&context, id).await)
            .dangerous()
            .on_success("The opening is cancelled."),
        _ => return Err(PageError::not_found().into()),
    };

    if action != "edit" {
        path = format!("{path}/{action}");
    }

    form.submit(context.recruitment(), &path).await?;
    Ok(redirect_with_success(&page_url, flash))
}
