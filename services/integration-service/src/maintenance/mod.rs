//! Work by the clock: retention, and the samples behind this service's own metrics.

pub mod jobs;
mod queries;
