//! The templates that pages share. Maud escapes all text that a template is given.

pub mod layout;
pub mod notices;
pub mod parts;
pub mod plot;
pub mod static_files;
pub mod timeline;
