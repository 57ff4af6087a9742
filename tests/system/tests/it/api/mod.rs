//! What all routes have in common: errors, paging, search, idempotency and concurrent callers.

mod concurrency;
mod conventions;
mod directory;
mod lists;
mod search;
mod slow_clients;
