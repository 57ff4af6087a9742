//! SQL conditions that find stored text. The functions of `text_rules` are offered here too.

use sea_orm::{Condition, sea_query::Expr};
pub use text_rules::*;

/// Rows that have `text` in a unique `column`, whose key is in `key_column`.
///
/// That is usually one row at most. But cleaning stored text can make two records' texts equal. One
/// of them then owns the key, and the other is listed in `waiting_keys`. Those that are still
/// `in_use` are found too, since a caller that got only the owner could act on the wrong record.
pub fn having_unique_key(
    [column, key_column]: [&'static str; 2],
    in_use: &'static str,
    text: &str,
) -> Expr {
    let sql = format!(
        "({key_column} = $1 OR (
            id = ANY (ARRAY(SELECT waiting.id FROM waiting_keys waiting))
            AND {in_use}
            AND lower_case(without_joiners({column})) = lower_case(without_joiners($2))
        ))"
    );
    Expr::cust_with_values(sql, [key(text), clean(text).into_owned()])
}

/// Rows whose `search_text` holds every word of `query`. No character is a wildcard.
pub fn matching(query: Option<&str>) -> Condition {
    matching_in("search_text", query)
}

/// As [`matching`], for another text of the row.
pub fn matching_in(text: &'static str, query: Option<&str>) -> Condition {
    let mut condition = Condition::all();
    for word in words(query) {
        condition = condition.add(holds(text, &word));
    }
    condition
}

/// Whether a column has a word in it, in any spelling that reads the same in plain letters.
///
/// A column that begins with a first and a last name also has the word that joins them, such as 王芳
/// for "芳 王".
pub fn holds(column: &'static str, word: &str) -> Expr {
    if let Some(pattern) = unspaced_names::pattern(word) {
        return Expr::cust_with_values(
            format!("plain_text({column}) ~ (SELECT plain_text($1))"),
            [pattern],
        );
    }
    Expr::cust_with_values(
        format!("strpos(plain_text({column}), (SELECT plain_text($1))) > 0"),
        [word],
    )
}
