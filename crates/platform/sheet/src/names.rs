//! People's names, as other tools write them in one cell.

use icu_properties::{CodePointMapData, props::Script};
use unit_of_work::text;

/// They belong to the last name.
const PARTICLES: [&str; 20] = [
    "van", "von", "der", "den", "ter", "ten", "zu", "de", "del", "della", "da", "das", "do", "dos",
    "di", "du", "la", "le", "al", "bin",
];
const SUFFIXES: [&str; 7] = ["jr", "sr", "ii", "iii", "iv", "phd", "md"];

/// A name with more words, or more letters where it has no spaces, is tried in its own order only.
const MOST_PARTS: usize = 6;

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| {
        word.trim()
            .trim_end_matches('.')
            .eq_ignore_ascii_case(known)
    })
}

/// Parts `Ines Varga (101)` or `Ines Varga <iv@example.com>` into the name and what is in the
/// brackets.
pub fn with_remark(cell: &str) -> Option<(&str, &str)> {
    let (name, remark) = cell
        .strip_suffix([')', '>', ']'])?
        .rsplit_once(['(', '<', '['])?;
    Some((name.trim(), remark.trim())).filter(|(name, _)| !name.is_empty())
}

/// The first and the last name in `Ines Varga`, `Varga, Ines`, `VARGA Ines` or `山田 太郎`.
pub fn split(cell: &str) -> (String, Option<String>) {
    split_in_order(cell, false)
}

/// As [`split`], for a column whose header says that the family name comes first.
pub fn split_family_first(cell: &str) -> (String, Option<String>) {
    split_in_order(cell, true)
}

fn split_in_order(cell: &str, is_family_first: bool) -> (String, Option<String>) {
    let name = with_remark(cell).map_or(cell, |(name, _)| name);
    let (first, last) = match name.rsplit_once(',') {
        Some((last, first)) if !first.trim().is_empty() && !is_among(&SUFFIXES, first) => (
            Vec::from_iter(first.split_whitespace()),
            Vec::from_iter(last.split_whitespace()),
        ),
        _ => {
            let mut first = Vec::from_iter(name.split_whitespace());
            let last = first.drain(family_name(&first, is_family_first)).collect();
            (first, last)
        }
    };
    (
        first.join(" "),
        Some(last.join(" ")).filter(|last| !last.is_empty()),
    )
}

/// Which of a name's words are the family name.
fn family_name(words: &[&str], is_family_first: bool) -> std::ops::Range<usize> {
    let count = words.len();
    if count < 2 {
        return count..count;
    }
    // Capitals mark the family name only beside a word that has small letters.
    if words
        .iter()
        .any(|word| word.contains(char::is_lowercase) && !is_among(&PARTICLES, word))
    {
        let is_marked = |word: &&&str| is_in_capitals(word) || is_among(&PARTICLES, word);
        let leading = words.iter().take_while(is_marked).count();
        let trailing = words.iter().rev().take_while(is_marked).count();
        if let Some(last) = words[..leading]
            .iter()
            .rposition(|word| is_in_capitals(word))
        {
            return 0..last + 1;
        }
        if trailing > 0 && is_in_capitals(words[count - 1]) {
            return count - trailing..count;
        }
    }
    if is_family_first || is_east_asian(&words.concat()) {
        let particles = words
            .iter()
            .take_while(|word| is_among(&PARTICLES, word))
            .count();
        return 0..(particles + 1).min(count - 1);
    }
    let surname = words
        .iter()
        .rposition(|word| !is_among(&SUFFIXES, word))
        .unwrap_or_default();
    let start = (1..surname)
        .find(|place| is_among(&PARTICLES, words[*place]))
        .unwrap_or(surname);
    start.max(1)..count
}

/// Initials such as `JJ`, `AJ` and `J.R.` are capitals too, and are first names.
fn is_in_capitals(word: &str) -> bool {
    let capitals = word.chars().filter(|letter| letter.is_uppercase()).count();
    let is_a_syllable =
        word == "NG" || (word.contains(['A', 'E', 'I', 'O', 'U']) && !word.contains('J'));
    let is_long_enough = capitals > 2 || (capitals == 2 && is_a_syllable);
    is_long_enough
        && !word.contains(char::is_lowercase)
        && !word.contains('.')
        && !is_among(&SUFFIXES, word)
}

/// Katakana alone does not count, since it also spells foreign names in their own order.
fn is_east_asian(name: &str) -> bool {
    let script_of = |letter: char| CodePointMapData::<Script>::new().get(letter);
    let tells =
        |letter: char| [Script::Han, Script::Hangul, Script::Hiragana].contains(&script_of(letter));
    !name.is_ascii()
        && name.chars().any(tells)
        && !name
            .chars()
            .any(|letter| script_of(letter) == Script::Latin)
}

/// What the name is with the first name first, for each place where a leading family name may end.
pub(crate) fn turned(name: &str) -> Vec<String> {
    let words = Vec::from_iter(name.split_whitespace());
    match words[..] {
        [word] if is_east_asian(word) && word.chars().count() <= MOST_PARTS => word
            .char_indices()
            .skip(1)
            .map(|(place, _)| format!("{} {}", &word[place..], &word[..place]))
            .collect(),
        _ if words.len() > MOST_PARTS => Vec::new(),
        _ => (1..words.len())
            .map(|place| [&words[place..], &words[..place]].concat().join(" "))
            .collect(),
    }
}

/// Whether two names differ at most in the order of their parts.
pub fn are_the_same(one: &str, other: &str) -> bool {
    let sorted = |name: &str| {
        let mut words = words(name);
        words.sort();
        words
    };
    let can_be_turned_into = |name: &str, wanted: &str| {
        turned(name)
            .iter()
            .any(|name| sorted(name) == sorted(wanted))
    };
    let has_no_spaces =
        || is_east_asian(one) && (can_be_turned_into(one, other) || can_be_turned_into(other, one));
    sorted(one) == sorted(other) || has_no_spaces()
}

/// A name's words, without letter case, accents and punctuation.
pub fn words(name: &str) -> Vec<String> {
    text::words(Some(
        &name
            .replace(['\'', '’'], "")
            .replace(['-', ',', '.', '(', ')'], " "),
    ))
}

/// Whether two names have more in common than an initial or a particle.
pub fn are_alike(one: &str, other: &str) -> bool {
    if is_east_asian(one) && are_the_same(one, other) {
        return true;
    }
    let one = words(one);
    let other = words(other);
    let tells = |word: &&String| {
        !(word.len() == 1 || is_among(&PARTICLES, word) || is_among(&SUFFIXES, word))
    };
    one == other || one.iter().filter(tells).any(|word| other.contains(word))
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_cell_gives_a_first_and_a_last_name() {
        for (cell, first, last) in [
            ("Ines Varga", "Ines", Some("Varga")),
            ("Varga,  Ines K ", "Ines K", Some("Varga")),
            ("Mary Ann Okoye (On Leave)", "Mary Ann", Some("Okoye")),
            ("Jan van der Meer", "Jan", Some("van der Meer")),
            ("Al Reyes, Jr.", "Al", Some("Reyes, Jr.")),
            ("Van Le", "Van", Some("Le")),
            ("Sukarno", "Sukarno", None),
            ("MOREAU Élise", "Élise", Some("MOREAU")),
            ("LE GALL Jean Marie", "Jean Marie", Some("LE GALL")),
            ("de VRIES Anouk", "Anouk", Some("de VRIES")),
            ("WU Ming", "Ming", Some("WU")),
            ("Ana RUIZ SOTO", "Ana", Some("RUIZ SOTO")),
            ("INES VARGA", "INES", Some("VARGA")),
            ("AJ Okoye", "AJ", Some("Okoye")),
            ("J.R.R. Okoye", "J.R.R.", Some("Okoye")),
            ("Al Reyes III", "Al", Some("Reyes III")),
            ("佐藤 花子", "花子", Some("佐藤")),
            ("박 서연", "서연", Some("박")),
            ("ジョン スミス", "ジョン", Some("スミス")),
            ("王芳", "王芳", None),
        ] {
            assert_eq!(
                super::split(cell),
                (first.to_owned(), last.map(String::from)),
                "{cell}"
            );
        }
    }
}
