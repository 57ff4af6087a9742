//! Which events a reader wants, and which their roles let them see.
//!
//! Both are lists of patterns over routing keys. A routing key is a topic and an event's name, as
//! in `employee.EmployeeCreated`.

use std::sync::LazyLock;

use contracts::{ASSET, EMPLOYEE, HIRE, RECRUITMENT};
use serde::Deserialize;
use shared_kernel::{EventSpec, adapter::topic_matches};

/// The role that sees every event, and manages the webhooks.
pub const INTEGRATOR: &str = "integrator";

pub static CATALOG: LazyLock<Vec<EventSpec>> = LazyLock::new(contracts::catalog);

const MAX_WORD_BYTES: usize = 120;

/// How much of a bad pattern its refusal repeats.
const MAX_QUOTED_CHARS: usize = 60;

/// A checked [`EventPattern`](api_types::integration::EventPattern): a routing key in which `*` or
/// `#` may stand for a word, or `#` alone. An event's name is read as its routing key.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        if let Some(event) = CATALOG.iter().find(|event| event.name == text) {
            return Ok(Self(event.routing_key.clone()));
        }

        let has_two_words = text
            .split_once('.')
            .is_some_and(|(topic, name)| is_word(topic) && is_word(name));
        if text == "#" || has_two_words {
            return Ok(Self(text.to_owned()));
        }

        let quoted: String = text.chars().take(MAX_QUOTED_CHARS).collect();
        Err(format!(
            "`{quoted}` matches no routing key; \
             write it like `employee.EmployeeCreated`, `employee.*`, or `#` for all"
        ))
    }
}

fn is_word(word: &str) -> bool {
    let is_wildcard = matches!(word, "*" | "#");
    let is_plain = word
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_wildcard || (is_plain && (1..=MAX_WORD_BYTES).contains(&word.len()))
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0
    }
}

impl AsRef<str> for Pattern {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Pattern {
    pub fn all() -> Self {
        Self("#".to_owned())
    }

    /// What a caller may see, given which roles they have.
    pub fn visible(has_role: impl Fn(&str) -> bool) -> Vec<Self> {
        let mut topics = Vec::new();
        if has_role(INTEGRATOR) {
            topics.push("*");
        }
        if has_role("hr") || has_role("viewer") || has_role("it") {
            topics.push(EMPLOYEE.topic);
            topics.push(ASSET.topic);
        }
        if has_role("hr") || has_role("recruiter") {
            topics.push(HIRE.topic);
        }
        if has_role("recruiter") {
            topics.push(RECRUITMENT.topic);
        }

        topics
            .into_iter()
            .map(|topic| Self(format!("{topic}.*")))
            .collect()
    }

    /// For SQL's `LIKE`. A routing key has two words, so `*` and `#` come to the same.
    pub fn for_like(patterns: &[impl AsRef<str>]) -> Vec<String> {
        patterns
            .iter()
            .map(AsRef::as_ref)
            .map(|pattern| pattern.replace('_', "\\_").replace(['*', '#'], "%"))
            .collect()
    }

    /// One for each pattern that looks mistyped. Such a pattern is accepted all the same, since any
    /// service may add events.
    pub fn warnings(patterns: &[impl AsRef<str>]) -> Vec<String> {
        patterns
            .iter()
            .map(AsRef::as_ref)
            .filter(|pattern| !matches_known_event(pattern))
            .map(|pattern| {
                format!("`{pattern}` matches no event in /asyncapi.json; letter case counts")
            })
            .collect()
    }
}

fn matches_known_event(pattern: &str) -> bool {
    CATALOG
        .iter()
        .any(|event| topic_matches(pattern, &event.routing_key))
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    fn read(text: &str) -> Result<String, String> {
        Pattern::try_from(text.to_owned()).map(String::from)
    }

    #[test]
    fn only_what_can_match_a_routing_key_is_a_pattern() {
        for good in [
            "#",
            "employee.*",
            "employee.#",
            "*.EmployeeCreated",
            "*.*",
            "door_badge.Issued",
        ] {
            assert_eq!(read(good).as_deref(), Ok(good));
        }
        assert_eq!(
            read(" EmployeeCreated ").as_deref(),
            Ok("employee.EmployeeCreated")
        );
        for bad in [
            "",
            "*",
            "employee",
            "employee.",
            "employee.Emp*",
            "a.b.c",
            "employee.%",
            "employee .*",
            "é.*",
        ] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_mistyped_pattern_has_a_warning_and_an_underscore_is_no_wildcard() {
        assert_eq!(
            Pattern::warnings(&["employee.*", "#", "employees.*", "employee.employeecreated"])
                .len(),
            2
        );
        assert_eq!(
            Pattern::for_like(&["door_badge.*", "#"]),
            ["door\\_badge.%", "%"]
        );
    }
}
