//! Who is calling.
//!
//! The [`Authenticator`] turns a request's headers into a [`Caller`]. In `jwt` mode, `token` checks
//! the signature, with the shared secret or with a provider's keys from `jwks`. Then `claims` reads
//! the user, the tenant and the roles. In `open` mode there is no token, and every caller has every
//! role.

mod authenticator;
mod caller;
mod claim_map;
mod claims;
mod jwks;
mod token;
mod user_id;

pub use self::{
    authenticator::Authenticator,
    caller::{Caller, DIRECTORY, OPERATOR, PRIVACY},
    claim_map::ClaimMap,
    claims::ClaimRules,
    token::TokenRules,
};
