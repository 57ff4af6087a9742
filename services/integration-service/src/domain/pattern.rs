//! Which events a reader wants, and which their roles let them see.

use std::sync::LazyLock;

use contracts::{ASSET, EMPLOYEE, HIRE, RECRUITMENT};
use serde::{Deserialize, Serialize};
use shared_kernel::{EventSpec, adapter::topic_matches};
use utoipa::ToSchema;

/// Sees every event, and manages the webhooks.
pub const INTEGRATOR: &str = "integrator";

pub(super) static CATALOG: LazyLock<Vec<EventSpec>> = LazyLock::new(contracts::catalog);

/// A routing key, in which `*` or `#` may stand for a word; `#` alone; or an event's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(as = EventPattern, example = "employee.*")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        if let Some(event) = CATALOG.iter().find(|event| event.name == text) {
            return Ok(Self(event.routing_key.clone()));
        }
        let is_a_word = |word: &str| {
            let is_plain = word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            matches!(word, "*" | "#") || (is_plain && (1..=120).contains(&word.len()))
        };
        if text == "#"
            || text
                .split_once('.')
                .is_some_and(|(topic, name)| is_a_word(topic) && is_a_word(name))
        {
            return Ok(Self(text.to_owned()));
        }
        let shown: String = text.chars().take(60).collect();
        Err(format!(
            "`{shown}` matches no routing key; write it like `employee.EmployeeCreated`, `employee.*`, or `#` for all"
        ))
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0
    }
}

impl Pattern {
    pub fn all() -> Self {
        Self("#".to_owned())
    }

    /// What a caller may see, given which roles they have.
    pub fn visible(has_role: impl Fn(&str) -> bool) -> Vec<Self> {
        let is_staff = ["hr", "viewer", "it"].into_iter().any(&has_role);
        let topics = [
            ("*", has_role(INTEGRATOR)),
            (EMPLOYEE.topic, is_staff),
            (ASSET.topic, is_staff),
            (HIRE.topic, has_role("hr") || has_role("recruiter")),
            (RECRUITMENT.topic, has_role("recruiter")),
        ];
        topics
            .into_iter()
            .filter(|(_, is_seen)| *is_seen)
            .map(|(topic, _)| Self(format!("{topic}.*")))
            .collect()
    }

    /// For SQL's `LIKE`. A routing key has two words, so `*` and `#` come to the same.
    pub fn for_like(patterns: &[impl AsRef<str>]) -> Vec<String> {
        patterns
            .iter()
            .map(|pattern| {
                pattern
                    .as_ref()
                    .replace('_', "\\_")
                    .replace(['*', '#'], "%")
            })
            .collect()
    }

    /// One for each pattern that looks mistyped. It is taken all the same, since any service may
    /// add events.
    pub fn warnings(patterns: &[impl AsRef<str>]) -> Vec<String> {
        let is_known = |pattern: &&str| {
            CATALOG
                .iter()
                .any(|event| topic_matches(pattern, &event.routing_key))
        };
        let unknown = patterns
            .iter()
            .map(AsRef::as_ref)
            .filter(|pattern| !is_known(pattern));
        unknown
            .map(|pattern| {
                format!("`{pattern}` matches no event in /asyncapi.json; letter case counts")
            })
            .collect()
    }
}

impl AsRef<str> for Pattern {
    fn as_ref(&self) -> &str {
        &self.0
    }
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
