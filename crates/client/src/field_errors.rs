//! An import's errors and warnings, as they are shown to people.

use std::collections::{HashMap, hash_map::Entry};

use api_types::common::FieldError;

/// How many of its rows a folded message names.
const MAX_LISTED_ROWS: usize = 5;

/// Makes one entry of equal messages, in the place of the first. It keeps their count and their
/// first few rows.
///
/// A service folds its warnings, but lists up to ten equal errors one by one.
pub fn fold(errors: Vec<FieldError>) -> Vec<FieldError> {
    let mut folded: Vec<FieldError> = Vec::new();
    let mut indexes: HashMap<_, usize> = HashMap::new();
    for mut error in errors {
        if error.rows.is_empty() {
            error.rows.extend(error.row);
        }

        let key = (
            error.field.clone(),
            error.column.clone(),
            error.message.clone(),
        );
        match indexes.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(folded.len());
                folded.push(error);
            }
            Entry::Occupied(entry) => merge(&mut folded[*entry.get()], error),
        }
    }
    for error in &mut folded {
        error.rows.sort_unstable();
        error.rows.truncate(MAX_LISTED_ROWS);
        error.rows.shrink_to_fit();
    }
    folded
}

fn merge(first: &mut FieldError, equal: FieldError) {
    first.count = Some(first.times() + equal.times());
    first.rows.extend(equal.rows);
    for remedy in equal.remedies {
        if !first.remedies.contains(&remedy) {
            first.remedies.push(remedy);
        }
    }
}

/// How many of the messages in `errorCount` or `warningCount` these entries stand for.
pub fn total(errors: &[FieldError]) -> usize {
    errors.iter().map(FieldError::times).sum()
}

/// The rows of a folded message, as in `2, 3, 5, 8, 9, …`.
pub fn row_numbers(error: &FieldError) -> String {
    let mut numbers: Vec<String> = error.rows.iter().map(usize::to_string).collect();
    if !numbers.is_empty() && error.times() > numbers.len() {
        numbers.push("…".into());
    }
    numbers.join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{fold, row_numbers, total};

    #[test]
    fn equal_messages_become_one_in_the_place_of_the_first() {
        let listed = json!([
            {"field": "status", "message": "is odd", "row": 9, "remedies": ["a=1"]},
            {
                "field": "email",
                "message": "is odd",
                "row": 2,
                "count": 40,
                "rows": [2, 3, 4, 5, 6, 7],
            },
            {"field": "status", "message": "is odd", "row": 11, "remedies": ["a=1", "a=2"]},
            {"field": "file", "message": "is empty"},
        ]);
        let folded = fold(serde_json::from_value(listed).unwrap());
        let seen: Vec<_> = folded
            .iter()
            .map(|error| (&*error.field, error.times(), row_numbers(error)))
            .collect();
        assert_eq!(
            seen,
            [
                ("status", 2, "9, 11".into()),
                ("email", 40, "2, 3, 4, 5, 6, …".into()),
                ("file", 1, String::new())
            ]
        );
        assert_eq!(folded[0].remedies, ["a=1", "a=2"]);
        assert_eq!(total(&fold(folded)), 43);
    }
}
