//! How the desk shares out the room that a proxy gives to headers.
//!
//! By default, nginx answers 502 when an answer's headers pass 4 KiB, and 400 when one line of a
//! request passes 8 KiB.

use axum::http::HeaderMap;

/// For the headers that a handler sets. The rest of the 4 KiB is for those that every response has.
pub const RESPONSE_BYTES: usize = 3600;

/// For a session's JSON. Its cookie then takes 3,000 bytes.
pub const SESSION_BYTES: usize = 2150;

/// For the address that a sign-in leads back to, which is sent together with the session.
pub const RETURN_URL_BYTES: usize = 350;

/// How many sign-ins one browser may have under way. A request has their cookies and the session's
/// in one line.
pub const MAX_ATTEMPTS: usize = 5;

/// For the JSON of an import's remembered choices. Their cookie then takes 1,100 bytes of that same
/// line.
pub const IMPORT_CHOICES_BYTES: usize = 750;

/// For the text of a flash message.
pub const FLASH_BYTES: usize = 1000;

/// For the address that a sign-out leads on to.
pub const LOGOUT_URL_BYTES: usize = 3000;

/// For a link to the identity provider, which may be behind such a proxy too.
pub const URL_BYTES: usize = 7900;

/// The bytes that headers take on the wire, where each has a colon, a space and a line end.
pub fn size(headers: &HeaderMap) -> usize {
    headers
        .iter()
        .map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len())
        .sum()
}
