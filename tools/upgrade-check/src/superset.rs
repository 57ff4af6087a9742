//! Whether one JSON value still says all that another did.

use serde_json::Value;

/// Where `new` lacks or contradicts `old`. It may have more fields, and more items in any order.
pub fn lacking(old: &Value, new: &Value, location: &str) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let of_field = |(name, old): (&String, &Value)| match new.get(name) {
                Some(new) => lacking(old, new, &format!("{location} {name}")),
                None => vec![format!("{location} {name} is gone")],
            };
            old.iter().flat_map(of_field).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let of_item = |(index, old): (usize, &Value)| {
                // Most items keep their position, which spares a long list the search.
                if new
                    .get(index)
                    .is_some_and(|new| lacking(old, new, location).is_empty())
                {
                    return Vec::new();
                }
                let closest = new
                    .iter()
                    .map(|new| lacking(old, new, location))
                    .min_by_key(Vec::len);
                closest.unwrap_or_else(|| vec![format!("{location} has lost {old}")])
            };
            old.iter().enumerate().flat_map(of_item).collect()
        }
        _ if old == new => Vec::new(),
        _ => vec![format!("{location} was {old}, and is {new}")],
    }
}
