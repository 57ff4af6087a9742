//! Moving people and equipment in and out as files: upload, match the columns, preview, confirm.

mod calls;
mod choices;
mod chosen;
mod confirming;
mod export;
mod job;
mod lists;
mod matching;
mod memory;
mod preview;
mod receiving;
mod recipe;
mod remedies;
mod review;
mod sizes;
mod syncing;
mod uploads;
mod wording;

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};

use self::uploads::Uploads;

pub fn routes() -> Router {
    let limit = DefaultBodyLimit::max(receiving::MOST_BYTES);
    Router::new()
        .route(
            "/import",
            get(receiving::page).post(receiving::receive).layer(limit),
        )
        .route("/import/forget", post(receiving::forget))
        .route("/import/{id}", get(review::page).post(review::decide))
        .route("/export/{file}", get(export::download))
        .layer(Extension(Arc::new(Uploads::default())))
}
