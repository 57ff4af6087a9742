//! `import`.

mod advice;
mod command;
mod report;

pub use command::Import;
