//! Interviews: their list, booking one, and what can be done to it.

use api_types::recruitment::{Interview, OpenInterview};
use maud::{Markup, html};
use uuid::Uuid;

use super::{
    details::ApplicationDetails,
    parts::{LIVE_STATUSES, section_header},
};
use crate::{
    context::RequestContext,
    error::PageError,
    form::{ActionForm, DATE_TIME_FORMAT, Field, FieldKind, FieldOption, Form, field, text},
    input::{PathParams, RequestInput},
    lookup::Applicants,
    permission::Permission,
    response::{PageResult, redirect_with_success, render},
    view::parts::{Action, badge, empty, items, listing},
    words::date_time,
};

const ACTIONS: [Action; 3] = [
    Action::new("complete", "Record how it went"),
    Action::new("move", "Move"),
    Action::new("cancel", "Cancel"),
];

const SUGGESTED_VERDICTS: [&str; 4] = ["Strong hire", "Hire", "Unsure", "No hire"];

/// The candidates and the openings of these interviews.
pub async fn interviewees(context: &RequestContext, interviews: &[OpenInterview]) -> Applicants {
    let candidate_ids = interviews.iter().map(|interview| interview.candidate_id);
    let opening_ids = interviews.iter().map(|interview| interview.opening_id);
    context
        .applicants(candidate_ids.collect(), opening_ids.collect())
        .await
}

/// The address of the form that records how an interview went.
pub fn verdict_url(interview: &OpenInterview) -> String {
    format!(
        "/hiring/applications/{}/interviews/{}/complete",
        interview.application_id, interview.id
    )
}

fn interview_row(
    context: &RequestContext,
    interview: &OpenInterview,
    applicants: &Applicants,
) -> Markup {
    let opening = applicants.openings.name(interview.opening_id);
    html! {
        td { (applicants.person(interview.application_id, interview.candidate_id, opening)) }
        td {
            (date_time(interview.scheduled_at, context.zone))
            small { "with " (interview.interviewer) }
        }
        td.extra {
            .actions {
                a.button.small href=(verdict_url(interview)) { "Record how it went" }
            }
        }
    }
}

pub async fn list(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::Recruit)?;

    let query = input.params_as_query(&["cursor"]);
    let page = context.recruitment().list("interviews", query).await;
    let applicants = interviewees(&context, items(&page)).await;

    let rows = listing(
        &input,
        &page,
        "No interview is booked.",
        &["Candidate", "When", "~"],
        |interview| interview_row(&context, interview, &applicants),
    );

    let body = html! {
        (section_header(&input))
        .card { (rows) }
    };
    Ok(render("Interviews", body))
}

fn action_buttons(details: &ApplicationDetails, interview: &Interview) -> Markup {
    let is_live = LIVE_STATUSES.contains(&details.application.status);
    let interview_url = format!("{}/interviews/{}", details.page_url, interview.id);
    html! {
        .actions {
            @for action in ACTIONS {
                @if is_live || action.slug == "cancel" {
                    a.button.small href={ (interview_url) "/" (action.slug) } { (action.label) }
                }
            }
        }
    }
}

/// The interviews on an application's page.
pub(super) fn of_application(context: &RequestContext, details: &ApplicationDetails) -> Markup {
    let interviews = &details.application.interviews;
    html! {
        @if interviews.is_empty() {
            (empty("No interview is booked."))
        }
        ul.lines {
            @for interview in interviews.iter() {
                li {
                    div {
                        (date_time(interview.scheduled_at, context.zone))
                        small { "with " (interview.interviewer) }
                        @if let Some(notes) = &interview.notes {
                            p.note { (notes) }
                        }
                    }
                    @if let Some(verdict) = &interview.recommendation {
                        strong { (verdict) }
                    } @else if interview.cancelled {
                        (badge("Cancelled"))
                    } @else {
                        (action_buttons(details, interview))
                    }
                }
            }
        }
    }
}

fn booking_fields(context: &RequestContext, stored: Option<&Interview>) -> [Field; 2] {
    let local_time = stored.map(|interview| interview.scheduled_at.with_timezone(&context.zone));
    [
        field("scheduledAt", "Day and time", FieldKind::DateTime)
            .required()
            .optional_value(local_time.map(|time| time.format(DATE_TIME_FORMAT)))
            .hint(format!("In the time zone {}", context.zone)),
        text("interviewer", "Interviewer")
            .required()
            .optional_value(stored.map(|interview| &interview.interviewer)),
    ]
}

fn verdict_fields() -> [Field; 2] {
    [
        text("recommendation", "Verdict")
            .required()
            .suggest(SUGGESTED_VERDICTS.map(|verdict| FieldOption::new(verdict, "")))
            .hint("Such as Hire or No hire"),
        field("notes", "Notes", FieldKind::Note),
    ]
}

pub async fn book(
    context: RequestContext,
    input: RequestInput,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let details = ApplicationDetails::fetch(&context, id).await?;
    let title = format!("Book an interview with {}", details.name());
    let page_url = &details.page_url;
    let path = format!("{}/interviews", details.api_path);

    Form::new(&context, &input, title, "Book the interview", page_url)
        .with(booking_fields(&context, None))
        .submit(context.recruitment(), &path)
        .await?;
    Ok(redirect_with_success(page_url, "The interview is booked."))
}

/// Shows and takes the form of one of the [`ACTIONS`].
pub async fn perform(
    context: RequestContext,
    input: RequestInput,
    PathParams((id, interview_id, action)): PathParams<(Uuid, Uuid, String)>,
) -> PageResult {
    let details = ApplicationDetails::fetch(&context, id).await?;
    let interview = details
        .application
        .interviews
        .iter()
        .find(|interview| interview.id == interview_id)
        .ok_or_else(PageError::not_found)?;

    let new_form = |button: &str| {
        let title = format!("The interview with {}", details.name());
        let time = date_time(interview.scheduled_at, context.zone);
        Form::new(&context, &input, title, button, &details.page_url)
            .intro(format!("{time}, with {}.", interview.interviewer))
    };

    let ActionForm { form, flash } = match action.as_str() {
        "move" => new_form("Save")
            .with(booking_fields(&context, Some(interview)))
            .editing(details.application.version)
            .on_success("The interview is moved."),
        "complete" => new_form("Save")
            .with(verdict_fields())
            .on_success("The verdict is recorded."),
        "cancel" => new_form("Cancel the interview")
            .with([field("reason", "Reason", FieldKind::Note)])
            .on_success("The interview is cancelled."),
        _ => return Err(PageError::not_found().into()),
    };

    // A move is an edit of the interview itself.
    let mut path = format!("{}/interviews/{interview_id}", details.api_path);
    if action != "move" {
        path = format!("{path}/{action}");
    }

    form.submit(context.recruitment(), &path).await?;
    Ok(redirect_with_success(&details.page_url, flash))
}
