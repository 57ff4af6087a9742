//! Comparing and searching text the same way under any database locale.

use std::collections::HashSet;

use sea_orm::{Condition, sea_query::Expr};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// The form in which emails, numbers and tags are unique: letter case does not count.
pub fn key(text: &str) -> String {
    text.nfc().collect::<String>().to_lowercase()
}

/// The form in which full names are compared.
pub fn name_key(first_name: &str, last_name: Option<&str>) -> String {
    let words = first_name.split_whitespace().chain(last_name.unwrap_or_default().split_whitespace());
    key(&words.collect::<Vec<_>>().join(" "))
}

/// The form in which text is searched: letter case, width and Latin accents do not count.
fn fold(text: &str) -> String {
    let is_accent = |character: &char| ('\u{300}'..='\u{36f}').contains(character);
    let letters = text.nfkd().filter(|character| !is_accent(character)).flat_map(char::to_lowercase);
    letters.collect::<String>().replace('ß', "ss").replace('ς', "σ")
}

/// The value of a `search_text` column.
pub fn searchable<'a>(fields: impl IntoIterator<Item = Option<&'a String>>) -> String {
    fields.into_iter().flatten().map(|field| fold(field)).collect::<Vec<_>>().join(" ")
}

/// Rows whose `search_text` holds every word of `query`. No character is a wildcard.
pub fn matching(query: Option<&str>) -> Condition {
    matching_in("search_text", query)
}

/// As [`matching`], for another text of the row.
pub fn matching_in(text: &'static str, query: Option<&str>) -> Condition {
    words(query).iter().fold(Condition::all(), |all, word| all.add(holds(text, word)))
}

/// The words of a search or a name, without letter case and accents.
pub fn words(text: Option<&str>) -> Vec<String> {
    fold(text.unwrap_or_default()).split_whitespace().map(String::from).collect()
}

/// Whether a column has a word in it, in any spelling that reads the same in plain letters.
pub fn holds(column: &'static str, word: &str) -> Expr {
    Expr::cust_with_values(format!("strpos(plain_text({column}), (SELECT plain_text($1))) > 0"), [word])
}

/// Strikes out of a text each word that holds a word of `names`, in any letter case and with or without accents.
pub fn without_words<'a>(text: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let is_between = |character: char| !character.is_alphanumeric() && !is_combining_mark(character);
    let struck: HashSet<String> = names.into_iter().flat_map(|name| name.split(is_between)).map(fold).collect();
    // A name takes endings, and some scripts have no spaces. Three plain letters would be found in too many words.
    let is_a_name = |word: &str| struck.iter().any(|name| name == word || (name.len() > 3 && word.contains(name)));
    let strike = |piece: &str| {
        let word = piece.trim_end_matches(is_between);
        if word.is_empty() || !is_a_name(&fold(word)) { piece.to_owned() } else { piece.replacen(word, "***", 1) }
    };
    text.split_inclusive(is_between).map(strike).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_struck_out_in_any_spelling_and_other_words_stay() {
        let (reason, names) =
            ("ADA Muller's request (ada@firm.eu), ticket 4711, Adam agrees", ["Ada", "Müller", "ada@firm.eu"]);
        assert_eq!(super::without_words(reason, names), "*** ***'s request (***@***.***), ticket 4711, Adam agrees");
        assert_eq!(super::without_words("Müllers Antrag, 山田さんの依頼 7", ["Müller", "山田"]), "*** Antrag, *** 7");
    }
}
