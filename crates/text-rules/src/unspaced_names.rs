//! Chinese, Japanese and Korean names, which are written with the family name first and no space.

use icu_properties::{props::Script, script::ScriptWithExtensions};
use unicode_normalization::UnicodeNormalization;

const SCRIPTS: [Script; 4] = [
    Script::Han,
    Script::Hangul,
    Script::Hiragana,
    Script::Katakana,
];

/// This limit keeps the pattern of a long word small.
const MAX_NAME_CHARS: usize = 20;

pub(crate) fn is_written_without_spaces(text: &str) -> bool {
    let is_in_those_scripts = |letter| {
        SCRIPTS
            .iter()
            .any(|&script| ScriptWithExtensions::new().has_script(letter, script))
    };
    text.chars()
        .all(|letter| letter.is_alphabetic() && is_in_those_scripts(letter))
}

/// For a searched word that may be such a name: a regular expression for the texts that hold the
/// word, or that begin with its two parts as a first and a last name. The word has only letters
/// then, so nothing needs escaping.
pub fn pattern(word: &str) -> Option<String> {
    // A searched word is decomposed, and a name is divided only between whole syllables.
    let letters: Vec<char> = word.nfc().collect();
    if !(2..=MAX_NAME_CHARS).contains(&letters.len())
        || !is_written_without_spaces(&String::from_iter(&letters))
    {
        return None;
    }

    let decomposed = |part: &[char]| part.iter().copied().nfd().collect::<String>();
    let mut alternatives = vec![word.to_owned()];
    for split in 1..letters.len() {
        let start = decomposed(&letters[..split]);
        let end = decomposed(&letters[split..]);
        // The given name may be incomplete, as it is while someone types.
        alternatives.push(format!("^{end}[^ ]* {start}( |$)"));
        alternatives.push(format!("^{start} {end}"));
    }
    Some(alternatives.join("|"))
}
