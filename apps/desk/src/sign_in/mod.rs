//! The desk as an OpenID Connect client, and its users' sessions.
//!
//! A sign-in is the authorization code flow with PKCE. Its handlers are in `pages::sign_in`.
//!
//! 1. [`Provider::begin`] gives the provider's address and an [`Attempt`], which the browser keeps
//!    in a cookie while it is at the provider.
//! 2. The provider sends the browser back with a code. [`Provider::exchange`] trades the code for
//!    tokens, and checks the ID token against the attempt.
//! 3. [`Session::begin`] asks a service which roles the tokens give. The session then lives in an
//!    encrypted cookie, so that any replica of the desk can serve it.
//! 4. On each request, [`SessionCache::resume`] renews the tokens if they are about to expire.

mod attempt;
mod cache;
mod discovery;
mod errors;
mod http;
mod identity;
mod provider;
mod session;

pub use self::{
    attempt::{Attempt, Scopes},
    cache::{ResumedSession, SessionCache},
    errors::provider_refusal,
    provider::{CALLBACK_PATH, Provider},
    session::{SESSION_COOKIE, Session},
};
