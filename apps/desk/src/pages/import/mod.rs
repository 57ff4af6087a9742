//! Moving people and equipment in and out as files.
//!
//! The services do the importing. The desk holds the file in memory while the user works out how it
//! is to be read:
//!
//! 1. `upload_form` takes the file, and `uploads` keeps it.
//! 2. `jobs` has the service read the file's headers and make a dry run. The result is a `Preview`,
//!    which is one `Stage` of an upload.
//! 3. `review` shows the preview. There the user changes the `Choices`: they match columns to
//!    fields (`column_mapping`), or take the `remedies` that come with errors. Each change leads
//!    back to step 2.
//! 4. When the user confirms, `jobs` repeats the dry run, and imports the file only if the result
//!    is still what the user saw.
//!
//! The browser can keep the choices as a `Preset`, for the next file with the same headers.

mod calls;
mod choice_list;
mod choices;
mod column_mapping;
mod confirmation;
mod export;
mod jobs;
mod kind;
mod lists;
mod preset;
mod remedies;
mod report_view;
mod review;
mod saved_presets;
mod sizes;
mod stage;
mod sync_option;
mod upload_form;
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
    let upload = get(upload_form::page)
        .post(upload_form::receive)
        .layer(DefaultBodyLimit::max(upload_form::MAX_BODY_BYTES));
    Router::new()
        .route("/import", upload)
        .route("/import/forget", post(upload_form::forget_presets))
        .route("/import/{id}", get(review::page).post(review::submit))
        .route("/export/{file}", get(export::download))
        .layer(Extension(Arc::new(Uploads::default())))
}
