//! People's names, as other tools write them in one cell.

use unit_of_work::text;

/// They belong to the last name.
const PARTICLES: [&str; 20] = [
    "van", "von", "der", "den", "ter", "ten", "zu", "de", "del", "della", "da", "das", "do", "dos", "di", "du", "la",
    "le", "al", "bin",
];
const SUFFIXES: [&str; 7] = ["jr", "sr", "ii", "iii", "iv", "phd", "md"];

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| word.trim().trim_end_matches('.').eq_ignore_ascii_case(known))
}

/// Parts `Ines Varga (101)` or `Ines Varga <iv@example.com>` into the name and what is in the brackets.
pub fn with_remark(cell: &str) -> Option<(&str, &str)> {
    let (name, remark) = cell.strip_suffix([')', '>', ']'])?.rsplit_once(['(', '<', '['])?;
    Some((name.trim(), remark.trim())).filter(|(name, _)| !name.is_empty())
}

/// The first and the last name in `Ines Varga` or `Varga, Ines`.
pub fn split(cell: &str) -> (String, Option<String>) {
    let name = with_remark(cell).map_or(cell, |(name, _)| name);
    let (first, last): (Vec<&str>, Vec<&str>) = match name.rsplit_once(',') {
        Some((last, first)) if !first.trim().is_empty() && !is_among(&SUFFIXES, first) => {
            (first.split_whitespace().collect(), last.split_whitespace().collect())
        }
        _ => {
            let mut words: Vec<&str> = name.split_whitespace().collect();
            let surname = words.iter().rposition(|word| !is_among(&SUFFIXES, word)).unwrap_or_default();
            let start = (1..surname).find(|place| is_among(&PARTICLES, words[*place])).unwrap_or(surname);
            let last = words.split_off(start.max(1).min(words.len()));
            (words, last)
        }
    };
    (first.join(" "), Some(last.join(" ")).filter(|last| !last.is_empty()))
}

/// A name's words, without letter case, accents and punctuation.
pub fn words(name: &str) -> Vec<String> {
    text::words(Some(&name.replace(['\'', '’'], "").replace(['-', ',', '.', '(', ')'], " ")))
}

/// Whether two names have more in common than an initial or a particle.
pub fn are_alike(one: &str, other: &str) -> bool {
    let (one, other) = (words(one), words(other));
    let tells = |word: &&String| !(word.len() == 1 || is_among(&PARTICLES, word) || is_among(&SUFFIXES, word));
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
        ] {
            assert_eq!(super::split(cell), (first.to_owned(), last.map(String::from)), "{cell}");
        }
    }
}
