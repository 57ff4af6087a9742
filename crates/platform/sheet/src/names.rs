//! People's names, as other tools write them in one cell.
//!
//! To split a name, the family name is looked for in this order:
//!
//! 1. before a comma, as in `Varga, Ines`;
//! 2. in capitals, as in `MOREAU Élise`;
//! 3. at the start, if the column says so or the script is Chinese, Japanese or Korean;
//! 4. at the end, with its particles and suffixes, as in `Jan van der Meer`.

use std::ops::Range;

use icu_properties::{CodePointMapData, props::Script};
use unit_of_work::text;

/// They belong to the last name.
const PARTICLES: [&str; 20] = [
    "van", "von", "der", "den", "ter", "ten", "zu", "de", "del", "della", "da", "das", "do", "dos",
    "di", "du", "la", "le", "al", "bin",
];
const SUFFIXES: [&str; 7] = ["jr", "sr", "ii", "iii", "iv", "phd", "md"];

/// A name with more words, or more letters where it has no spaces, is tried in its own order only.
const MAX_PARTS: usize = 6;

/// Where a name's family name is, if nothing in the name shows it.
#[derive(Clone, Copy, PartialEq)]
enum NameOrder {
    FamilyFirst,
    FamilyLast,
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| {
        word.trim()
            .trim_end_matches('.')
            .eq_ignore_ascii_case(known)
    })
}

/// Splits `Ines Varga (101)` or `Ines Varga <iv@example.com>` into the name and what is in the
/// brackets.
pub fn with_remark(cell: &str) -> Option<(&str, &str)> {
    let (name, remark) = cell
        .strip_suffix([')', '>', ']'])?
        .rsplit_once(['(', '<', '['])?;
    let name = name.trim();
    (!name.is_empty()).then(|| (name, remark.trim()))
}

/// The first and the last name in `Ines Varga`, `Varga, Ines`, `VARGA Ines` or `山田 太郎`.
pub fn split(cell: &str) -> (String, Option<String>) {
    split_in_order(cell, NameOrder::FamilyLast)
}

/// As [`split`], for a column whose header says that the family name comes first.
pub fn split_family_first(cell: &str) -> (String, Option<String>) {
    split_in_order(cell, NameOrder::FamilyFirst)
}

fn split_in_order(cell: &str, order: NameOrder) -> (String, Option<String>) {
    let name = with_remark(cell).map_or(cell, |(name, _)| name);

    let mut given: Vec<&str>;
    let family: Vec<&str>;
    if let Some((before, after)) = name.rsplit_once(',')
        && !after.trim().is_empty()
        && !is_among(&SUFFIXES, after)
    {
        given = after.split_whitespace().collect();
        family = before.split_whitespace().collect();
    } else {
        given = name.split_whitespace().collect();
        family = given.drain(family_name(&given, order)).collect();
    }

    let last_name = (!family.is_empty()).then(|| family.join(" "));
    (given.join(" "), last_name)
}

/// Which of a name's words are the family name.
fn family_name(words: &[&str], order: NameOrder) -> Range<usize> {
    let count = words.len();
    if count < 2 {
        return count..count;
    }
    if let Some(range) = family_name_in_capitals(words) {
        return range;
    }

    let is_particle = |word: &str| is_among(&PARTICLES, word);
    if order == NameOrder::FamilyFirst || is_east_asian(&words.concat()) {
        let particles = words.iter().take_while(|word| is_particle(word)).count();
        return 0..(particles + 1).min(count - 1);
    }

    let surname = words
        .iter()
        .rposition(|word| !is_among(&SUFFIXES, word))
        .unwrap_or_default();
    let first_particle = (1..surname).find(|index| is_particle(words[*index]));
    first_particle.unwrap_or(surname).max(1)..count
}

/// The words in capitals at the start or the end of a name, with their particles.
fn family_name_in_capitals(words: &[&str]) -> Option<Range<usize>> {
    // Capitals mark the family name only beside a word that has small letters.
    let has_small_letters = words
        .iter()
        .any(|word| word.contains(char::is_lowercase) && !is_among(&PARTICLES, word));
    if !has_small_letters {
        return None;
    }

    let is_marked = |word: &str| is_in_capitals(word) || is_among(&PARTICLES, word);
    let leading = words.iter().take_while(|word| is_marked(word)).count();
    if let Some(last) = words[..leading]
        .iter()
        .rposition(|word| is_in_capitals(word))
    {
        return Some(0..last + 1);
    }

    let count = words.len();
    let trailing = words
        .iter()
        .rev()
        .take_while(|word| is_marked(word))
        .count();
    is_in_capitals(words[count - 1]).then(|| count - trailing..count)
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
    if name.is_ascii() {
        return false;
    }
    let scripts = || {
        name.chars()
            .map(|letter| CodePointMapData::<Script>::new().get(letter))
    };
    scripts().any(|script| matches!(script, Script::Han | Script::Hangul | Script::Hiragana))
        && !scripts().any(|script| script == Script::Latin)
}

/// The name with its first name first, for each point at which a leading family name may end.
/// `Ruiz Soto Ana` gives `Soto Ana Ruiz` and `Ana Ruiz Soto`.
pub(crate) fn rotations(name: &str) -> Vec<String> {
    let words = Vec::from_iter(name.split_whitespace());
    match words[..] {
        [word] if is_east_asian(word) && word.chars().count() <= MAX_PARTS => word
            .char_indices()
            .skip(1)
            .map(|(index, _)| format!("{} {}", &word[index..], &word[..index]))
            .collect(),
        _ if words.len() > MAX_PARTS => Vec::new(),
        _ => (1..words.len())
            .map(|index| [&words[index..], &words[..index]].concat().join(" "))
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
    let can_be_rotated_into = |name: &str, wanted: &str| {
        rotations(name)
            .iter()
            .any(|name| sorted(name) == sorted(wanted))
    };

    if sorted(one) == sorted(other) {
        return true;
    }
    // Such a name may have no space between its parts.
    is_east_asian(one) && (can_be_rotated_into(one, other) || can_be_rotated_into(other, one))
}

/// A name's words, without letter case, accents and punctuation.
pub fn words(name: &str) -> Vec<String> {
    let unpunctuated = name
        .replace(['\'', '’'], "")
        .replace(['-', ',', '.', '(', ')'], " ");
    text::words(Some(&unpunctuated))
}

/// Whether two names have more in common than an initial or a particle.
pub fn are_alike(one: &str, other: &str) -> bool {
    if is_east_asian(one) && are_the_same(one, other) {
        return true;
    }

    let one = words(one);
    let other = words(other);
    let is_distinctive = |word: &&String| {
        !(word.len() == 1 || is_among(&PARTICLES, word) || is_among(&SUFFIXES, word))
    };
    one == other
        || one
            .iter()
            .filter(is_distinctive)
            .any(|word| other.contains(word))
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
