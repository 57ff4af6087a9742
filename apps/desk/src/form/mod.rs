//! A form, from showing it to making the call that it stands for.
//!
//! One handler serves both the GET and the POST. It describes the form, and then asks for what was
//! typed. Until a valid form has been posted, `?` ends the handler with the form's page:
//!
//! ```ignore
//! let form = Form::new(&context, &input, "Reject a request", "Reject", "/equipment/requests")
//!     .with([field("reason", "Reason", FieldKind::Note).required()]);
//! form.submit(context.assets(), &format!("asset-requests/{id}/reject")).await?;
//! Ok(redirect_with_success("/equipment/requests", "The request is rejected."))
//! ```
//!
//! A field has the name that it has in the API, and its text is passed on as JSON. The service
//! validates it, and the form shows each refusal beside the field that it is about. Hidden fields
//! carry an idempotency key, so that a form that is sent twice makes one change, and the version of
//! the record that the user saw.

mod custom_fields;
mod definition;
mod duplicates;
mod field;
mod page;
pub mod people;
mod reading;
mod refusal;
mod sending;

pub use self::{
    definition::{ActionForm, Form, form_route},
    field::{DATE_TIME_FORMAT, Field, FieldKind, FieldOption, field, required_choice, text},
    reading::{day_in, id_in, take_field},
    sending::created_id,
};
