//! The web application: in a real browser, and as plain links and forms.
//!
//! `actions`, `forms` and most others use `support::tab`, which runs no script. `clerk` drives
//! Chromium, `mock_provider` and `servers` are what stands around a desk, and `crawl` follows its
//! links.

mod actions;
mod behind_nginx;
mod clerk;
mod confirmations;
mod crawl;
mod end_to_end;
mod forms;
mod imports;
mod mock_provider;
mod pages;
mod provider_rules;
mod remedies;
mod roles;
mod servers;
mod service_calls;
mod sign_in;
mod sync;
