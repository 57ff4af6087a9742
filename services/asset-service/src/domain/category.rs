//! A request is met only by an asset of its category, so a second spelling of one splits the stock.

use unit_of_work::text;

/// Whether two categories differ only by a plural, by accents, or by spaces and punctuation.
pub fn are_spelt_alike(one: &str, other: &str) -> bool {
    let letters = |category| {
        text::words(Some(category))
            .concat()
            .replace(|mark: char| !mark.is_alphanumeric(), "")
    };
    let one = letters(one);
    let other = letters(other);
    !one.is_empty() && (one == other || is_plural_of(&one, &other) || is_plural_of(&other, &one))
}

fn is_plural_of(plural: &str, singular: &str) -> bool {
    const ENDINGS: [(&str, &str); 4] = [("s", ""), ("es", ""), ("ies", "y"), ("mice", "mouse")];
    ENDINGS.iter().any(|(many, one)| {
        plural
            .strip_suffix(many)
            .is_some_and(|stem| singular.strip_suffix(one) == Some(stem))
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
