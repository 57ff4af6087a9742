//! A leave, which is one plan for its start and one for its end.

use axum::response::Response;
use chrono::NaiveDate;
use client::records::Plan;
use serde_json::{Value, json};
use uuid::Uuid;

use super::planning::{employee, in_a_word, make};
use crate::{
    api::Got,
    entry::Entry,
    form::{Form, Kind, field},
    lookup::Named,
    outcome::{At, Outcome, done, half_done},
    view::words::{self, explain},
    visit::Visit,
};

pub async fn start(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let page = employee.page();
    let form = Form::new(
        &visit,
        &entry,
        format!("A leave for {}", employee.name()),
        "Save the leave",
        &page,
    )
    .with([
        field("effectiveOn", "First day of leave", Kind::Date)
            .required()
            .value(visit.today()),
        field("backOn", "First day back", Kind::Date).hint("Leave it blank if it is not known."),
    ]);
    let body = form.read().await?;
    if body["backOn"]
        .as_str()
        .is_some_and(|back| Some(back) <= body["effectiveOn"].as_str())
    {
        return Err(form.refuse("backOn", "must be after the first day of leave"));
    }
    let plan = make(
        &form,
        &visit,
        id,
        &json!({ "action": "StartLeave", "effectiveOn": body["effectiveOn"] }),
    )
    .await?;
    if body["backOn"].is_null() {
        return Ok(done(&page, in_a_word(&plan)));
    }
    let end = json!({ "action": "EndLeave", "effectiveOn": body["backOn"] });
    let key = format!("{}-back", entry.once());
    match visit
        .employees()
        .post::<Value>(&format!("employees/{id}/plans"), &key, &end)
        .await
    {
        Ok(_) => Ok(done(&page, in_a_word(&plan))),
        Err(trouble) if trouble.is("idempotency_key_reused") => Err(form.refused(trouble)),
        Err(trouble) => Ok(half_done(
            &page,
            format!("The leave is saved, but not its end. {}", explain(&trouble)),
        )),
    }
}

pub async fn end(visit: Visit, entry: Entry, At(id): At<Uuid>) -> Outcome {
    let employee = employee(&visit, id).await?;
    let form = Form::new(
        &visit,
        &entry,
        format!("End the leave of {}", employee.name()),
        "End the leave",
        &employee.page(),
    )
    .intro("This replaces any end that was planned for it.")
    .with([field("effectiveOn", "First day back", Kind::Date)
        .required()
        .value(visit.today())]);
    let body = json!({ "action": "EndLeave", "effectiveOn": form.read().await?["effectiveOn"] });
    let plan = make(&form, &visit, id, &body).await?;
    Ok(drop_planned_end(&visit, &plan, visit.today(), in_a_word(&plan)).await)
}

async fn cancel_next_end(visit: &Visit, beside: &Plan, from: NaiveDate) -> Got<Option<NaiveDate>> {
    let waiting = json!({ "employeeId": beside.employee_id, "status": "Planned", "since": from });
    let plans = visit
        .employees()
        .all::<Plan>("plans", waiting)
        .await?
        .into_iter();
    let next = plans
        .filter(|plan| plan.id != beside.id && plan.action != "Update")
        .min_by_key(|plan| plan.effective_on);
    let Some(end) = next.filter(|plan| plan.action == "EndLeave") else {
        return Ok(None);
    };
    let path = format!("plans/{}/cancel", end.id);
    let key = format!("{}-{}", beside.id, end.id);
    visit
        .employees()
        .post::<Value>(&path, &key, &json!({}))
        .await
        .map(|_| Some(end.effective_on))
}

/// An end that was left behind would cut the person's next leave short.
pub async fn drop_planned_end(
    visit: &Visit,
    beside: &Plan,
    from: NaiveDate,
    news: String,
) -> Response {
    let page = format!("/people/{}", beside.employee_id);
    match cancel_next_end(visit, beside, from).await {
        Ok(None) => done(&page, news),
        Ok(Some(day)) => done(
            &page,
            format!(
                "{news} The return on {} is no longer planned.",
                words::day(day)
            ),
        ),
        Err(trouble) => half_done(
            &page,
            format!(
                "{news} Cancel any return that is still planned. {}",
                explain(&trouble)
            ),
        ),
    }
}
