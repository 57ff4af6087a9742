//! A request is met only by an asset of its category, so a second spelling of one splits the stock.

use unit_of_work::text;

/// The ending of a plural, and the ending that its singular has instead.
const PLURAL_ENDINGS: [(&str, &str); 4] = [("s", ""), ("es", ""), ("ies", "y"), ("mice", "mouse")];

/// Whether two categories differ only by a plural, by accents, or by spaces and punctuation.
pub fn are_spelt_alike(one: &str, other: &str) -> bool {
    let one = plain_letters(one);
    let other = plain_letters(other);
    !one.is_empty() && (one == other || is_plural_of(&one, &other) || is_plural_of(&other, &one))
}

fn plain_letters(category: &str) -> String {
    text::words(Some(category))
        .concat()
        .replace(|character: char| !character.is_alphanumeric(), "")
}

fn is_plural_of(plural: &str, singular: &str) -> bool {
    PLURAL_ENDINGS
        .iter()
        .any(|(plural_ending, singular_ending)| {
            let stem = plural.strip_suffix(plural_ending);
            stem.is_some() && stem == singular.strip_suffix(singular_ending)
        })
}

#[cfg(test)]
mod tests {
    use super::are_spelt_alike;

    #[test]
    fn plurals_spaces_and_accents_are_one_category_and_other_words_are_not() {
        for (one, other) in [
            ("Laptops", "laptop"),
            ("Switch", "Switches"),
            ("Battery", "Batteries"),
            ("Mouse", "Mice"),
            ("Head-set", "Headsets"),
            ("Docking station", "Dockingstation"),
            ("Écran", "Ecrans"),
        ] {
            assert!(
                are_spelt_alike(one, other) && are_spelt_alike(other, one),
                "{one} and {other}"
            );
        }
        for (one, other) in [
            ("Laptop", "Laptop bag"),
            ("Phone", "Headphones"),
            ("Cable", "Table"),
            ("?", "!"),
        ] {
            assert!(!are_spelt_alike(one, other), "{one} and {other}");
        }
    }
}
