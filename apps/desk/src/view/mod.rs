//! How things look, and the words for them. Templates escape all text that they are given.

pub mod files;
pub mod frame;
pub mod notices;
pub mod parts;
pub mod plot;
pub mod timeline;
pub mod words;
