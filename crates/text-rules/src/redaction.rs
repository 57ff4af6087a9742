//! Strikes a person's names out of a text.

use std::collections::HashSet;

use unicode_normalization::char::is_combining_mark;

use crate::{cleaning::clean, invisible::is_invisible, search::fold, unspaced_names};

/// A shorter name must be a whole word, since three plain letters are found in too many words.
const MIN_BYTES_INSIDE_A_WORD: usize = 4;

/// Strikes out of a text each word that holds a word of `names`, in any letter case and with or
/// without accents.
pub fn without_words<'a>(text: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let mut name_words = HashSet::new();
    for name in names {
        // An invisible character in a name may stand inside a word, or between two.
        name_words.extend(clean(name).split(is_separator).map(fold));
        name_words.extend(name.split(is_no_letter).map(fold));
    }
    name_words.remove("");

    let mut redacted = String::new();
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let folded = fold(word);
        if name_words.iter().any(|name| holds_name(&folded, name)) {
            redacted += &piece.replacen(word, "***", 1);
        } else {
            redacted += piece;
        }
    }
    redacted
}

/// A name also counts inside a word, because names take endings and some scripts have no spaces.
fn holds_name(word: &str, name: &str) -> bool {
    if word == name {
        return true;
    }
    word.contains(name)
        && (name.len() >= MIN_BYTES_INSIDE_A_WORD
            || unspaced_names::is_written_without_spaces(name))
}

fn is_no_letter(character: char) -> bool {
    !character.is_alphanumeric() && !is_combining_mark(character)
}

fn is_separator(character: char) -> bool {
    is_no_letter(character) && !is_invisible(character)
}
