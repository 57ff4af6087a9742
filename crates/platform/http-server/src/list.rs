//! Settings that hold a list.

/// The entries of a list such as `a, b,`: trimmed, and without the empty ones.
pub fn list_entries(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator)
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
}
