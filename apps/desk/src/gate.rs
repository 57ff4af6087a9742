//! Around every page: who is visiting, and the frame for what the route answers.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};

use crate::{
    company::{self, Company},
    cookies::add_to,
    entry::Entry,
    header_limits,
    outcome::{News, Screen, Stop, go_to},
    sign_in::{SESSION, Session},
    state::{Desk, Door},
    trouble::Trouble,
    view::{frame, notices},
    visit::Visit,
};

const NEWS: &str = "news";
const NEWS_SECONDS: i64 = 60;

/// The header that sets the cookie of a renewed session.
#[derive(Clone)]
struct Renewal(HeaderMap);

async fn resume(desk: Arc<Desk>, kept: Option<Session>) -> Option<(Session, bool)> {
    let Door::Guarded(provider) = &desk.door else {
        return None;
    };
    desk.sessions.resume(&desk, provider, kept?).await
}

/// Lets in those who have signed in.
pub async fn admit(State(desk): State<Arc<Desk>>, mut request: Request, next: Next) -> Response {
    let entry = match Entry::take(&mut request).await {
        Ok(entry) => entry,
        Err(trouble) => return Stop::from(trouble).into_response(),
    };
    let headers = request.headers().clone();
    let mut renewal = HeaderMap::new();
    let session = match &desk.door {
        Door::Open => None,
        Door::Unset(lacking) => return notices::sign_in_is_unset(lacking),
        Door::Guarded(provider) => {
            // A request that is dropped halfway through a renewal would lose the only good refresh
            // token.
            let resumed = tokio::spawn(resume(
                Arc::clone(&desk),
                desk.cookies.read(&headers, SESSION),
            ));
            let Some((session, is_renewed)) = resumed.await.ok().flatten() else {
                // The content security policy lets no form of ours lead on to another site.
                let is_from_our_page = headers
                    .get("sec-fetch-site")
                    .is_some_and(|site| site == "same-origin");
                return if is_from_our_page || request.method() == Method::POST {
                    notices::sign_in_has_ended(&entry)
                } else {
                    go_to(&provider.entrance(&entry.here()))
                };
            };
            if is_renewed {
                renewal = desk.cookies.write(SESSION, &session.for_cookie(), None);
            }
            Some(session)
        }
    };
    let is_in_sample = desk.cookies.read(&headers, company::COOKIE) == Some(true);
    let chosen = if is_in_sample {
        Company::Sample
    } else {
        Company::Own
    };
    let visit = Visit::new(&desk, session, chosen).at(chosen.of_page(&entry.path));
    request.extensions_mut().insert(visit.clone());
    request.extensions_mut().insert(entry.clone());
    let mut response = if request.method() == Method::POST {
        // A second click drops the first request, which must not stop halfway for that.
        let failed = |_| {
            Stop::from(Trouble::refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the desk’s log has the cause",
            ))
        };
        tokio::spawn(next.run(request))
            .await
            .map_err(failed)
            .into_response()
    } else {
        next.run(request).await
    };
    response.extensions_mut().insert(Renewal(renewal));
    let choice = match response.extensions_mut().remove::<Company>() {
        Some(Company::Sample) => desk.cookies.write(company::COOKIE, &true, None),
        Some(Company::Own) => desk.cookies.remove(&headers, company::COOKIE),
        None => HeaderMap::new(),
    };
    add_to(response.headers_mut(), &choice);
    response.extensions_mut().insert((visit, entry));
    response
}

/// Turns a screen or a trouble into a whole page.
pub async fn frame(State(desk): State<Arc<Desk>>, request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    let (mut parts, body) = next.run(request).await.into_parts();
    let visitor = parts.extensions.remove::<(Visit, Entry)>();
    let troubled = parts
        .extensions
        .remove::<Trouble>()
        .map(|trouble| notices::troubled(&trouble, visitor.as_ref()));
    let (cookies, body) = match (
        parts.extensions.remove::<Screen>().or(troubled),
        parts.extensions.remove::<News>(),
    ) {
        (Some(screen), _) => {
            let news = desk.cookies.read::<News>(&headers, NEWS);
            let (head, body) = Html(frame::page(&screen, visitor.as_ref(), news).into_string())
                .into_response()
                .into_parts();
            parts.headers.remove(header::CONTENT_LENGTH);
            parts.headers.extend(head.headers);
            (desk.cookies.remove(&headers, NEWS), body)
        }
        (None, Some(mut news)) => {
            if news.text.len() > header_limits::NEWS_BYTES {
                news.text
                    .truncate(news.text.floor_char_boundary(header_limits::NEWS_BYTES));
                news.text.push('…');
            }
            (desk.cookies.write(NEWS, &news, Some(NEWS_SECONDS)), body)
        }
        (None, None) => (HeaderMap::new(), body),
    };
    add_to(&mut parts.headers, &cookies);
    // Where it does not fit, the next answer sets it. Until then, this replica remembers the new
    // tokens.
    if let Some(Renewal(renewal)) = parts.extensions.remove()
        && header_limits::size(&parts.headers) + header_limits::size(&renewal)
            <= header_limits::ANSWER_BYTES
    {
        add_to(&mut parts.headers, &renewal);
    }
    Response::from_parts(parts, body)
}
