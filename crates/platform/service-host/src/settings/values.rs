//! The kinds of value that settings have.

use std::{str::FromStr, time::Duration};

use url::Url;

const LONGEST_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Reads a setting such as `30s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST_DURATION => Ok(duration),
        Ok(_) => Err("must be at most 100 years".into()),
        Err(_) => Err("expected a duration such as 500ms, 30s or 7d".into()),
    }
}

/// As [`duration`], where 0 makes no sense.
pub fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "must be longer than 0".into())
}

pub fn broker_name(text: &str) -> Result<String, String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if text.len() <= 100 && text.bytes().all(is_allowed) && !text.starts_with("amq.") {
        Ok(text.to_owned())
    } else {
        Err(format!(
            "`{text}` must be at most 100 letters, digits, `-`, `_` and `.`, and not start with `amq.`"
        ))
    }
}

pub fn http_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "expected a URL that starts with http:// or https://".into())
}

fn parts(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator)
        .map(str::trim)
        .filter(|part| !part.is_empty())
}

/// Names with their topic patterns.
#[derive(Clone)]
pub struct ExtraConsumers(pub Vec<(String, Vec<String>)>);

impl FromStr for ExtraConsumers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let consumer = |entry: &str| {
            let (name, patterns) = entry.split_once('=').unwrap_or((entry, ""));
            let patterns: Vec<String> = parts(patterns, ',').map(String::from).collect();
            if name.trim().is_empty() || patterns.is_empty() {
                return Err(format!("`{entry}` is not of the form name=pattern,pattern"));
            }
            let is_word = |word: &str| {
                matches!(word, "*" | "#") || (!word.is_empty() && broker_name(word).is_ok())
            };
            match patterns
                .iter()
                .find(|pattern| pattern.len() > 255 || !pattern.split('.').all(is_word))
            {
                Some(pattern) => Err(format!(
                    "`{pattern}` is not a topic pattern: `*` and `#` stand for whole words"
                )),
                None => Ok((broker_name(name.trim())?, patterns)),
            }
        };
        parts(text, ';')
            .map(consumer)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[derive(Clone)]
pub struct PeerUrls(pub Vec<Url>);

impl FromStr for PeerUrls {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parts(text, ',')
            .map(http_url)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
