//! How a cell's text is compared, and kept from running as a formula.

/// A spreadsheet would run a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Whether a cell is written with an apostrophe before it. Text that already looks guarded gets another,
/// so that reading can always take one off.
pub(crate) fn needs_guard(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// The letters and digits of a header or a keyword, in lower case.
pub fn plain(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
