//! The web application: in a real browser, and as plain links and forms.

mod asking;
mod behind_nginx;
mod clerk;
mod files;
mod forms;
mod mock_provider;
mod provider_rules;
mod remedies;
mod roles;
mod servers;
mod sign_in;
mod steps;
mod story;
mod syncing;
pub mod tab;
mod troubles;

/// It would show in the title, if a page ever ran it.
const MARKUP: &str = "<img src=x onerror=document.title='broken'>";
