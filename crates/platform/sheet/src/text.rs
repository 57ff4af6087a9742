//! How a cell's text is compared, and kept from running as a formula.

/// How much of a user's text, and how many names, a message shows.
const MAX_SHOWN_CHARS: usize = 100;
const MAX_LISTED_NAMES: usize = 100;

/// A spreadsheet would run a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Whether an export must put a *guard* before a cell: an apostrophe, which keeps a spreadsheet
/// from running it. Text that already looks guarded gets another, so that reading can always take
/// one off.
pub(crate) fn needs_guard(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// The text within `'=1` or `="007"`, which are ways to make a spreadsheet keep a cell as it is.
pub(crate) fn without_guard(cell: &str) -> Option<&str> {
    if let Some(text) = cell.strip_prefix('\'') {
        return needs_guard(text).then_some(text);
    }
    let text = cell.strip_prefix("=\"")?.strip_suffix('"')?;
    (!text.contains('"')).then_some(text)
}

/// The letters and digits of a header or a keyword, in lower case.
pub fn plain(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Whether a cell is one of the ways to write that there is no value.
pub fn is_placeholder(cell: &str) -> bool {
    const WORDS: [&str; 11] = [
        "na",
        "nan",
        "nat",
        "nil",
        "none",
        "null",
        "notset",
        "notapplicable",
        "unassigned",
        "notassigned",
        "nomanager",
    ];
    // A longer cell is not worth making plain.
    const MAX_BYTES: usize = 20;

    let is_dashes = cell.chars().all(|character| "-–—".contains(character));
    is_dashes || (cell.len() <= MAX_BYTES && WORDS.contains(&plain(cell).as_str()))
}

/// Users' text in a message. Each row's error may repeat it, so a long one is cut.
pub fn shown(text: &str) -> String {
    text.trim().chars().take(MAX_SHOWN_CHARS).collect()
}

/// A column's name in a spreadsheet. The first, `A`, is 0.
pub(crate) fn column_letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 {
        last.into()
    } else {
        format!("{}{last}", column_letters(column / 26 - 1))
    }
}

/// Names in a message.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter().filter(|name| !name.trim().is_empty());
    let list = names
        .by_ref()
        .take(MAX_LISTED_NAMES)
        .map(|name| format!("`{}`", shown(name)))
        .collect::<Vec<_>>()
        .join(", ");
    match names.count() {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
