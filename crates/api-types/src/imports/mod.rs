//! The options and the answers of imports and exports.

mod export;
mod options;
mod outline;
mod progress;
mod report;

pub use self::{
    export::{ExportFormat, ExportOptions, WorkbookFile},
    options::{DateOrder, ImportOptions, LayoutOptions, SheetOption},
    outline::{FileColumn, FileOutline},
    progress::ImportProgress,
    report::{FieldChange, ImportReport, MissingEmployee},
};

/// The media type of an xlsx file.
pub const WORKBOOK_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

/// The largest file that an import takes.
pub const MAX_FILE_BYTES: usize = 50 * 1024 * 1024;
