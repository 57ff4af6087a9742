//! Moving people and equipment in and out as files: upload, match the columns, preview, confirm.

mod export;
mod job;
mod matching;
mod preview;
mod receiving;
mod review;
mod uploads;

use std::sync::Arc;

use axum::{Extension, Router, extract::DefaultBodyLimit, routing::get};

use self::uploads::Uploads;

pub fn routes() -> Router {
    let limit = DefaultBodyLimit::max(receiving::MOST_BYTES);
    Router::new()
        .route("/import", get(receiving::page).post(receiving::receive).layer(limit))
        .route("/import/{id}", get(review::page).post(review::decide))
        .route("/export/{file}", get(export::download))
        .layer(Extension(Arc::new(Uploads::default())))
}
