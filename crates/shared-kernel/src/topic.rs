//! Routing keys and the patterns that bind them.

pub(crate) fn routing_key(topic: &str, event_type: &str) -> String {
    format!("{topic}.{event_type}")
}

/// Whether an AMQP topic pattern takes a routing key: `*` stands for one word, and `#` for any
/// number.
pub fn topic_matches(pattern: &str, routing_key: &str) -> bool {
    let pattern_words: Vec<&str> = pattern.split('.').collect();
    let key_words: Vec<&str> = routing_key.split('.').collect();
    words_match(&pattern_words, &key_words)
}

fn words_match(pattern: &[&str], key: &[&str]) -> bool {
    match (pattern, key) {
        ([], _) => key.is_empty(),
        (["#", rest @ ..], _) => (0..=key.len()).any(|skipped| words_match(rest, &key[skipped..])),
        (_, []) => false,
        ([wanted, pattern_rest @ ..], [word, key_rest @ ..]) => {
            (*wanted == "*" || wanted == word) && words_match(pattern_rest, key_rest)
        }
    }
}

/// Whether a pattern takes the routing key of some event under `topic`.
pub(crate) fn matches_within(pattern: &str, topic: &str) -> bool {
    // If any event's name will do, so will one of the pattern's own words.
    pattern
        .split('.')
        .any(|name| topic_matches(pattern, &routing_key(topic, name)))
}

#[cfg(test)]
mod tests {
    use super::{matches_within, topic_matches};

    #[test]
    fn patterns_follow_amqp() {
        for pattern in ["a.B", "a.*", "*.B", "#", "a.#", "#.B", "a.B.#"] {
            assert!(
                topic_matches(pattern, "a.B") && matches_within(pattern, "a"),
                "{pattern}"
            );
        }
        for pattern in ["b.*", "b.#", "*", "a"] {
            assert!(!matches_within(pattern, "a"), "{pattern}");
        }
        for pattern in ["a", "*", "a.b", "a.B.*", "a.B*", "b.#"] {
            assert!(!topic_matches(pattern, "a.B"), "{pattern}");
        }
    }
}
