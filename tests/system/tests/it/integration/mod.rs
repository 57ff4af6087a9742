//! The feed and the webhooks.

mod confirmation;
mod endpoints;
mod feed;
mod fixtures;
mod following;
mod https;
mod private_networks;
mod retries;
mod rewinds;
mod tools;
