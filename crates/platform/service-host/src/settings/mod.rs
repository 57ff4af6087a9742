//! Settings: environment variables, each also a flag.
//!
//! The doc comments on the settings' fields are the text of `--help`.

mod host;
mod tokens;
mod values;

pub use self::{
    host::{Action, Settings},
    values::{ExtraConsumers, duration, positive_duration},
};
