//! Interviews.

use client::records::{Interview, OpenInterview};
use maud::{Markup, html};
use uuid::Uuid;

use super::{Case, top};
use crate::{
    entry::Entry,
    form::{Field, Form, Kind, MOMENT, field, text},
    outcome::{At, Outcome, done, screen},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{badge, empty, items, listing, person},
        words::moment,
    },
    visit::Visit,
};

pub async fn list(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::Recruit)?;
    let page = visit
        .recruitment()
        .list::<OpenInterview>("interviews", entry.passed_on(&["cursor"]))
        .await;
    let pairs = items(&page)
        .iter()
        .map(|interview| (interview.candidate_id, interview.opening_id))
        .collect();
    let (candidates, openings) = visit.applicants(pairs).await;
    let rows = listing(
        &entry,
        &page,
        "No interview is booked.",
        &["Candidate", "When", "~"],
        |interview| {
            let path = format!("/hiring/applications/{}", interview.application_id);
            html! {
                td { (person(Some(&path), &candidates.name(interview.candidate_id), openings.name(interview.opening_id))) }
                td { (moment(interview.scheduled_at, visit.zone)) small { "with " (interview.interviewer) } }
                td.extra {
                    .actions {
                        a.button.small href={ (path) "/interviews/" (interview.id) "/complete" } { "Record how it went" }
                    }
                }
            }
        },
    );
    Ok(screen(
        "Interviews",
        html! { (top(&entry)) .card { (rows) } },
    ))
}

pub(super) fn of(visit: &Visit, case: &Case) -> Markup {
    let is_live = !["Hired", "Rejected", "Withdrawn"].contains(&case.application.status.as_str());
    html! {
        @if case.application.interviews.is_empty() { (empty("No interview is booked.")) }
        ul.lines { @for interview in &case.application.interviews { li {
            div {
                (moment(interview.scheduled_at, visit.zone))
                small { "with " (interview.interviewer) }
                @if let Some(notes) = &interview.notes { p.note { (notes) } }
            }
            @if let Some(verdict) = &interview.recommendation {
                strong { (verdict) }
            } @else if interview.cancelled {
                (badge("Cancelled"))
            } @else {
                .actions {
                    @for (step, name) in [("complete", "Record how it went"), ("move", "Move"), ("cancel", "Cancel")] {
                        @if is_live || step == "cancel" {
                            a.button.small href={ (case.page) "/interviews/" (interview.id) "/" (step) } { (name) }
                        }
                    }
                }
            }
        } } }
    }
}

fn booking(visit: &Visit, stored: Option<&Interview>) -> [Field; 2] {
    let at = stored.map(|interview| {
        interview
            .scheduled_at
            .with_timezone(&visit.zone)
            .format(MOMENT)
    });
    [
        field("scheduledAt", "Day and time", Kind::Moment)
            .required()
            .maybe(at)
            .hint(format!("In the time zone {}", visit.zone)),
        text("interviewer", "Interviewer")
            .required()
            .maybe(stored.map(|interview| &interview.interviewer)),
    ]
}

pub async fn book(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let case = Case::fetch(&visit, id).await?;
    let form = Form::new(
        &visit,
        &entry,
        format!("Book an interview with {}", case.name()),
        "Book the interview",
        &case.page,
    );
    form.with(booking(&visit, None))
        .submit(visit.recruitment(), &format!("{}/interviews", case.path))
        .await?;
    Ok(done(&case.page, "The interview is booked."))
}

pub async fn step(
    visit: Visit,
    entry: Entry,
    At((id, interview_id, step)): At<(Uuid, Uuid, String)>,
) -> Outcome {
    let case = Case::fetch(&visit, id).await?;
    let interview = case
        .application
        .interviews
        .iter()
        .find(|interview| interview.id == interview_id)
        .ok_or_else(Trouble::not_found)?;
    let form = Form::new(
        &visit,
        &entry,
        format!("The interview with {}", case.name()),
        if step == "cancel" {
            "Cancel the interview"
        } else {
            "Save"
        },
        &case.page,
    )
    .intro(format!(
        "{}, with {}.",
        moment(interview.scheduled_at, visit.zone),
        interview.interviewer
    ));
    let verdicts = ["Strong hire", "Hire", "Unsure", "No hire"]
        .map(|verdict| (verdict.to_owned(), String::new()));
    let result = [
        text("recommendation", "Verdict")
            .required()
            .suggest(verdicts.into())
            .hint("Such as Hire or No hire"),
        field("notes", "Notes", Kind::Note),
    ];
    let (form, end, news) = match step.as_str() {
        "move" => (
            form.with(booking(&visit, Some(interview)))
                .editing(case.application.version),
            "",
            "The interview is moved.",
        ),
        "complete" => (form.with(result), "/complete", "The verdict is recorded."),
        "cancel" => (
            form.with([field("reason", "Reason", Kind::Note)]),
            "/cancel",
            "The interview is cancelled.",
        ),
        _ => return Err(Trouble::not_found().into()),
    };
    form.submit(
        visit.recruitment(),
        &format!("{}/interviews/{interview_id}{end}", case.path),
    )
    .await?;
    Ok(done(&case.page, news))
}
