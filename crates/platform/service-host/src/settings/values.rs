//! The kinds of value that settings have.

use std::{str::FromStr, time::Duration};

use http_server::{http_url, list_entries};
use url::Url;

const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
const MAX_NAME_BYTES: usize = 100;

/// AMQP's limit on a binding key.
const MAX_PATTERN_BYTES: usize = 255;

/// Reads a setting such as `30s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= MAX_DURATION => Ok(duration),
        Ok(_) => Err("must be at most 100 years".into()),
        Err(_) => Err("expected a duration such as 500ms, 30s or 7d".into()),
    }
}

/// As [`duration`], where 0 makes no sense.
pub fn positive_duration(text: &str) -> Result<Duration, String> {
    let duration = duration(text)?;
    if duration.is_zero() {
        return Err("must be longer than 0".into());
    }
    Ok(duration)
}

/// Reads a part of the name of a queue or an exchange.
pub fn broker_name(text: &str) -> Result<String, String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if text.len() <= MAX_NAME_BYTES && text.bytes().all(is_allowed) && !text.starts_with("amq.") {
        return Ok(text.to_owned());
    }
    Err(format!(
        "`{text}` must be at most {MAX_NAME_BYTES} letters, digits, `-`, `_` and `.`, \
         and not start with `amq.`"
    ))
}

/// `EXTRA_CONSUMERS`, such as `payroll=employee.*;badges=employee.*,asset.*`.
#[derive(Clone)]
pub struct ExtraConsumers(pub Vec<ExtraConsumer>);

impl FromStr for ExtraConsumers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let consumers = list_entries(text, ';').map(ExtraConsumer::parse);
        Ok(Self(consumers.collect::<Result<_, _>>()?))
    }
}

/// A subscriber that the catalog does not name.
#[derive(Clone)]
pub struct ExtraConsumer {
    pub name: String,
    pub patterns: Vec<String>,
}

impl ExtraConsumer {
    fn parse(entry: &str) -> Result<Self, String> {
        let (name, patterns) = entry.split_once('=').unwrap_or((entry, ""));
        let name = name.trim();
        let patterns: Vec<String> = list_entries(patterns, ',').map(String::from).collect();

        if name.is_empty() || patterns.is_empty() {
            return Err(format!("`{entry}` is not of the form name=pattern,pattern"));
        }
        if let Some(pattern) = patterns.iter().find(|pattern| !is_topic_pattern(pattern)) {
            return Err(format!(
                "`{pattern}` is not a topic pattern: `*` and `#` stand for whole words"
            ));
        }
        Ok(Self {
            name: broker_name(name)?,
            patterns,
        })
    }
}

fn is_topic_pattern(pattern: &str) -> bool {
    let is_word = |word: &str| match word {
        "*" | "#" => true,
        "" => false,
        _ => broker_name(word).is_ok(),
    };
    pattern.len() <= MAX_PATTERN_BYTES && pattern.split('.').all(is_word)
}

/// `PEER_URLS`.
#[derive(Clone)]
pub struct PeerUrls(pub Vec<Url>);

impl FromStr for PeerUrls {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let urls = list_entries(text, ',').map(http_url);
        Ok(Self(urls.collect::<Result<_, _>>()?))
    }
}
