//! Lets in the users who have signed in, and prepares their requests for the handlers.
//!
//! The middleware reads the form, resumes the session from its cookie, and renews the session's
//! tokens if they are about to expire. It then adds a [`RequestContext`] and a [`RequestInput`] to
//! the request. It adds both to the response too, because the layout shows who is signed in.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, Method},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{
    company::{self, Company},
    context::{PageRequest, RequestContext},
    cookies::append_cookies,
    error::PageError,
    input::RequestInput,
    response::redirect,
    sign_in::{Provider, ResumedSession, SESSION_COOKIE},
    state::{AppState, SignInMode},
    view::notices,
};

/// The header that sets the cookie of a renewed session. The layout middleware adds it to the
/// response last, if there is room.
#[derive(Clone)]
pub struct RenewedCookie(pub HeaderMap);

pub async fn authenticate(
    State(app): State<Arc<AppState>>,
    mut request: Request,
    next: Next,
) -> Response {
    let input = match RequestInput::read(&mut request).await {
        Ok(input) => input,
        Err(error) => return error.into_response(),
    };
    let headers = request.headers().clone();

    let mut renewed_cookie = HeaderMap::new();
    let session = match &app.sign_in_mode {
        SignInMode::Open => None,
        SignInMode::Unconfigured(missing) => return notices::sign_in_is_unconfigured(missing),
        SignInMode::Oidc(provider) => {
            let Some(resumed) = resume_session(&app, &headers).await else {
                return ask_to_sign_in(provider, &request, &input);
            };
            if resumed.is_newer_than_cookie {
                renewed_cookie =
                    app.cookies
                        .write(SESSION_COOKIE, &resumed.session.for_cookie(), None);
            }
            Some(resumed.session)
        }
    };

    let chosen_company = match app.cookies.read(&headers, company::COOKIE) {
        Some(true) => Company::Sample,
        _ => Company::Own,
    };
    let context = RequestContext::new(&app, session, chosen_company)
        .for_company(chosen_company.of_page(&input.path));
    request.extensions_mut().insert(context.clone());
    request.extensions_mut().insert(input.clone());

    let mut response = run_handler(request, next).await;
    save_company_choice(&app, &headers, &mut response);
    response
        .extensions_mut()
        .insert(RenewedCookie(renewed_cookie));

    response
        .extensions_mut()
        .insert(PageRequest { context, input });

    response
}

async fn resume_session(app: &Arc<AppState>, headers: &HeaderMap) -> Option<ResumedSession> {
    let cookie = app.cookies.read(headers, SESSION_COOKIE)?;
    let app = Arc::clone(app);
    let resuming = async move {
        let provider = app.provider()?;
        app.sessions.resume(&app.services, provider, cookie).await
    };

    // This has a task of its own. A request that is dropped halfway through a renewal would lose
    // the only good refresh token.
    tokio::spawn(resuming).await.ok()?
}

fn ask_to_sign_in(provider: &Provider, request: &Request, input: &RequestInput) -> Response {
    // The content security policy does not let one of our forms redirect to another site, so the
    // user gets a page with a link.
    let is_from_our_page = request
        .headers()
        .get("sec-fetch-site")
        .is_some_and(|site| site == "same-origin");
    if is_from_our_page || request.method() == Method::POST {
        notices::sign_in_has_ended(input)
    } else {
        redirect(&provider.sign_in_url(&input.url()))
    }
}

async fn run_handler(request: Request, next: Next) -> Response {
    if request.method() != Method::POST {
        return next.run(request).await;
    }

    // A second click drops the first request, whose change must not stop halfway for that.
    match tokio::spawn(next.run(request)).await {
        Ok(response) => response,
        Err(_) => PageError::internal().into_response(),
    }
}

/// Sets or removes the cookie, if the handler has opened or left the sample data.
fn save_company_choice(app: &AppState, request: &HeaderMap, response: &mut Response) {
    let cookie = match response.extensions_mut().remove::<Company>() {
        Some(Company::Sample) => app.cookies.write(company::COOKIE, &true, None),
        Some(Company::Own) => app.cookies.remove(request, company::COOKIE),
        None => return,
    };
    append_cookies(response.headers_mut(), &cookie);
}
