//! The form in which text is searched.

use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;

use crate::invisible::is_invisible;

/// The block "Combining Diacritical Marks". Other scripts' marks are part of their spelling.
const ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// Takes letter case, width, Latin accents and invisible characters out of a text.
pub(crate) fn fold(text: &str) -> String {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if is_plain {
        return text.to_ascii_lowercase();
    }

    let letters: String = text
        .chars()
        .filter(|&character| !is_invisible(character))
        .nfkd()
        .filter(|character| !ACCENTS.contains(character))
        .flat_map(char::to_lowercase)
        .collect();
    letters.replace('ß', "ss").replace('ς', "σ")
}

/// The value of a `search_text` column.
pub fn searchable<'a>(fields: impl IntoIterator<Item = Option<&'a String>>) -> String {
    fields
        .into_iter()
        .flatten()
        .map(|field| fold(field))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The words of a search or a name, without letter case and accents.
pub fn words(text: Option<&str>) -> Vec<String> {
    fold(text.unwrap_or_default())
        .split_whitespace()
        .map(String::from)
        .collect()
}
