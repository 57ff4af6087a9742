//! Makes a whole page of what a handler returns.
//!
//! A [`PageContent`] or a [`PageError`] in the response's extensions is rendered inside the layout.
//! A [`Flash`] is kept in a cookie until the next page, which shows it and removes the cookie.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{Html, IntoResponse, Response},
};
use maud::Markup;

use super::auth::RenewedCookie;
use crate::{
    context::PageRequest,
    cookies::append_cookies,
    error::PageError,
    header_limits,
    response::{Flash, PageContent},
    state::AppState,
    view::{layout, notices},
};

const FLASH_COOKIE: &str = "news";
const FLASH_SECONDS: i64 = 60;

pub async fn render_page(
    State(app): State<Arc<AppState>>,
    request: Request,
    next: Next,
) -> Response {
    let request_headers = request.headers().clone();
    let mut response = next.run(request).await;

    let extensions = response.extensions_mut();
    let page_request = extensions.remove::<PageRequest>();
    let error_page = extensions
        .remove::<PageError>()
        .map(|error| notices::error_page(&error, page_request.as_ref()));
    let content = extensions.remove::<PageContent>().or(error_page);
    let new_flash = extensions.remove::<Flash>();

    if let Some(content) = content {
        let flash = app.cookies.read::<Flash>(&request_headers, FLASH_COOKIE);
        set_html_body(
            &mut response,
            layout::page(&content, page_request.as_ref(), flash),
        );

        let cookie = app.cookies.remove(&request_headers, FLASH_COOKIE);
        append_cookies(response.headers_mut(), &cookie);
    } else if let Some(flash) = new_flash {
        let cookie = app
            .cookies
            .write(FLASH_COOKIE, &shortened(flash), Some(FLASH_SECONDS));
        append_cookies(response.headers_mut(), &cookie);
    }

    add_renewed_cookie(&mut response);
    response
}

fn set_html_body(response: &mut Response, page: Markup) {
    let (head, body) = Html(page.into_string()).into_response().into_parts();
    response.headers_mut().remove(header::CONTENT_LENGTH);
    response.headers_mut().extend(head.headers);
    *response.body_mut() = body;
}

fn shortened(mut flash: Flash) -> Flash {
    if flash.text.len() > header_limits::FLASH_BYTES {
        let end = flash.text.floor_char_boundary(header_limits::FLASH_BYTES);
        flash.text.truncate(end);
        flash.text.push('…');
    }
    flash
}

/// If the cookie does not fit, a later response sets it. Until then, this replica remembers the
/// session's new tokens.
fn add_renewed_cookie(response: &mut Response) {
    let Some(RenewedCookie(cookie)) = response.extensions_mut().remove() else {
        return;
    };
    let size = header_limits::size(response.headers()) + header_limits::size(&cookie);
    if size <= header_limits::RESPONSE_BYTES {
        append_cookies(response.headers_mut(), &cookie);
    }
}
