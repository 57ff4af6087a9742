//! The sample data: a made-up company in a tenant of its own, which can be opened, left and
//! removed.

mod data;

use axum::{
    Router,
    http::Method,
    routing::{get, post},
};
use maud::{Markup, html};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{
    api::ApiResult,
    company::Company,
    context::RequestContext,
    form::{Form, form_route},
    input::RequestInput,
    permission::Permission,
    response::{PageResult, redirect_with_success, redirect_with_warning, render},
    services::ServiceKind,
    view::{notices::message_card, parts::PostButton},
    words::explain,
};

/// The services that have a part of the sample data, each with the permission to change that part.
const PARTS: [(ServiceKind, Permission); 3] = [
    (ServiceKind::Recruitment, Permission::Recruit),
    (ServiceKind::Employee, Permission::ChangePeople),
    (ServiceKind::Asset, Permission::ChangeEquipment),
];

/// The sample data is loaded or removed by one request of this replica at a time.
static LOADING_LOCK: Mutex<()> = Mutex::const_new(());

pub fn routes() -> Router {
    Router::new()
        .route("/sample", get(page).post(open))
        .route("/sample/leave", post(leave))
        .route("/sample/remove", form_route(remove))
}

/// The card that the page Today shows while the company has no employees.
pub async fn welcome(context: &RequestContext) -> Markup {
    if !context.may(Permission::ChangePeople) || context.company == Company::Sample {
        return html! {};
    }

    let employees = context
        .employees()
        .list::<Value>("employees", json!({ "limit": 1 }))
        .await;
    html! {
        @if employees.is_ok_and(|page| page.items.is_empty()) {
            section.card.welcome {
                h2 { "Welcome. There is nobody here yet." }
                p {
                    "Bring your staff in from a spreadsheet or another HR tool. Or look around "
                    "first, in a small made-up company that is kept apart from your own."
                }
                .actions {
                    a.button.primary href="/import" { "Import a file" }
                    (PostButton::new("/sample", "Load sample data"))
                }
            }
        }
    }
}

async fn page(context: RequestContext) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let is_loaded = data::are_loaded(&context.for_company(Company::Sample)).await?;
    let button = if is_loaded {
        "Open the sample data"
    } else {
        "Load sample data"
    };

    let body = html! {
        p {
            "A made-up company of 30 people, in which you can try every page. It is kept apart "
            "from your own records, and you can leave it or remove it at any time."
        }
        .actions {
            a.button href="/sample/remove" { "Remove the sample data" }
            (PostButton::new("/sample", button).primary())
        }
    };

    Ok(render("Sample data", message_card("Sample data", body)))
}

async fn open(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let sample = context.for_company(Company::Sample);
    let _guard = LOADING_LOCK.lock().await;
    if data::are_loaded(&sample).await? {
        let response = redirect_with_success("/", "The sample data is as it was left.");
        return Ok(Company::Sample.select_with(response));
    }

    // An earlier removal may have left a part, or an event that was under way may have made a
    // record since.
    remove_parts(&sample).await?;
    data::load_people(&sample).await?;

    let key = input.idempotency_key().to_string();
    let response = match data::load_hiring_and_equipment(&sample, &key).await {
        Ok(()) => {
            let flash = "The sample data is loaded. Every name in it is made up.";
            redirect_with_success("/", flash)
        }
        Err(error) => {
            let cause = explain(&error);
            let flash = format!("Only a part of the sample data was loaded. {cause}");
            redirect_with_warning("/", flash)
        }
    };

    Ok(Company::Sample.select_with(response))
}

async fn leave() -> PageResult {
    let response = redirect_with_success("/", "You are back in your own company.");
    Ok(Company::Own.select_with(response))
}

/// Removes the parts that the user's roles allow.
async fn remove_parts(sample: &RequestContext) -> ApiResult<()> {
    for (service, permission) in PARTS {
        if sample.may(permission) {
            let api = sample.api(service);
            api.read::<Value>(api.request(Method::DELETE, "sample-data")?)
                .await?;
        }
    }
    Ok(())
}

async fn remove(context: RequestContext, input: RequestInput) -> PageResult {
    context.require(Permission::ChangePeople)?;

    let sample = context.for_company(Company::Sample);
    let not_permitted = PARTS
        .into_iter()
        .filter(|(_, permission)| !context.may(*permission));
    let intro = html! {
        p {
            "This deletes the made-up people, hiring and equipment, with all that anyone has "
            "entered beside them. Your own company’s records are not touched."
        }
        @for (service, permission) in not_permitted {
            p {
                "Its " (service.subjects()) " stay until someone who also has the role "
                (permission.roles()[0]) " removes them."
            }
        }
    };

    let title = "Remove the sample data";
    let form = Form::new(&sample, &input, title, title, "/")
        .intro(intro)
        .dangerous();
    form.read().await?;
    let _guard = LOADING_LOCK.lock().await;
    remove_parts(&sample)
        .await
        .map_err(|error| form.call_error(error))?;

    Ok(Company::Own.select_with(redirect_with_success("/", "The sample data is removed.")))
}
