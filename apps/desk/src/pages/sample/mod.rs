//! The sample data: a made-up company in a tenant of its own, which can be opened, left and
//! removed.

mod records;

use axum::{
    Router,
    http::Method,
    routing::{get, post},
};
use maud::{Markup, html};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::form;
use crate::{
    api::Got,
    company::Company,
    entry::Entry,
    form::Form,
    outcome::{Outcome, done, half_done, screen},
    rights::Right,
    trouble::Source,
    view::{notices::message, parts::step, words::explain},
    visit::Visit,
};

/// Each service's part, and who may change it.
const PARTS: [(Source, Right); 3] = [
    (Source::Recruitment, Right::Recruit),
    (Source::Employee, Right::ChangePeople),
    (Source::Asset, Right::ChangeEquipment),
];

static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub fn routes() -> Router {
    Router::new()
        .route("/sample", get(page).post(open))
        .route("/sample/leave", post(leave))
        .route("/sample/remove", form(remove))
}

/// For an empty installation's Today.
pub async fn welcome(visit: &Visit) -> Markup {
    if !visit.may(Right::ChangePeople) || visit.company == Company::Sample {
        return html! {};
    }
    let first = visit
        .employees()
        .list::<Value>("employees", json!({ "limit": 1 }))
        .await;
    html! {
        @if first.is_ok_and(|page| page.items.is_empty()) {
            section.card.welcome {
                h2 { "Welcome. There is nobody here yet." }
                p {
                    "Bring your staff in from a spreadsheet or another HR tool. Or look around first, in a small made-up "
                    "company that is kept apart from your own."
                }
                .actions {
                    a.button.primary href="/import" { "Import a file" }
                    (step("/sample", "Load sample data", None, false))
                }
            }
        }
    }
}

async fn page(visit: Visit) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let is_loaded = records::are_loaded(&visit.at(Company::Sample)).await?;
    let body = html! {
        p {
            "A made-up company of 30 people, in which you can try every page. It is kept apart from your own records, "
            "and you can leave it or remove it at any time."
        }
        .actions {
            a.button href="/sample/remove" { "Remove the sample data" }
            (step("/sample", if is_loaded { "Open the sample data" } else { "Load sample data" }, None, true))
        }
    };
    Ok(screen("Sample data", message("Sample data", body)))
}

async fn open(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let sample = visit.at(Company::Sample);
    let _turn = ONE_AT_A_TIME.lock().await;
    if records::are_loaded(&sample).await? {
        return Ok(Company::Sample.chosen_with(done("/", "The sample data is as it was left.")));
    }
    // An earlier removal may have left a part, or an event that was under way may have made a
    // record since.
    remove_parts(&sample).await?;
    records::load_people(&sample).await?;
    let news = match records::load_the_rest(&sample, &entry.once().to_string()).await {
        Ok(()) => done(
            "/",
            "The sample data is loaded. Every name in it is made up.",
        ),
        Err(trouble) => half_done(
            "/",
            format!(
                "Only a part of the sample data was loaded. {}",
                explain(&trouble)
            ),
        ),
    };
    Ok(Company::Sample.chosen_with(news))
}

async fn leave() -> Outcome {
    Ok(Company::Own.chosen_with(done("/", "You are back in your own company.")))
}

/// Removes the parts that the user's roles allow.
async fn remove_parts(sample: &Visit) -> Got<()> {
    for (source, right) in PARTS {
        if sample.may(right) {
            let api = sample.api(source);
            api.read::<Value>(api.request(Method::DELETE, "sample-data")?)
                .await?;
        }
    }
    Ok(())
}

async fn remove(visit: Visit, entry: Entry) -> Outcome {
    visit.require(Right::ChangePeople)?;
    let sample = visit.at(Company::Sample);
    let out_of_reach = Vec::from_iter(PARTS.into_iter().filter(|(_, right)| !visit.may(*right)));
    let intro = html! {
        p {
            "This deletes the made-up people, hiring and equipment, with all that anyone has entered beside them. "
            "Your own company’s records are not touched."
        }
        @for (source, right) in out_of_reach {
            p { "Its " (source.keeps()) " stay until someone who also has the role " (right.roles()[0]) " removes them." }
        }
    };
    let form = Form::new(
        &sample,
        &entry,
        "Remove the sample data",
        "Remove the sample data",
        "/",
    )
    .intro(intro)
    .grave();
    form.read().await?;
    let _turn = ONE_AT_A_TIME.lock().await;
    remove_parts(&sample)
        .await
        .map_err(|trouble| form.refused(trouble))?;
    Ok(Company::Own.chosen_with(done("/", "The sample data is removed.")))
}
