//! An endpoint's URL as it is shown and stored in the clear.
//!
//! Many receivers take a token in the path or the query, so all but short, plain words is masked:
//! `https://example.com/hook/T024BE7LD?key=abc` becomes `https://example.com/hook/***?key=***`.

use url::Url;

pub const MASK: &str = "***";

/// The first segment mostly names the receiver. A token that someone made up is more likely to
/// follow it.
const MAX_FIRST_WORD_BYTES: usize = 15;
const MAX_LATER_WORD_BYTES: usize = 7;
const MAX_TRAILING_DIGITS: usize = 3;

/// Masking a masked URL changes nothing.
pub fn masked(url: &str) -> String {
    let Ok(mut url) = Url::parse(url) else {
        return MASK.to_owned();
    };

    let path = masked_path(&url);
    url.set_path(&path);

    let query = url.query().map(masked_query);
    url.set_query(query.as_deref());

    if url.fragment().is_some() {
        url.set_fragment(Some(MASK));
    }
    url.into()
}

fn masked_path(url: &Url) -> String {
    let mut segments = Vec::new();
    for segment in url.path_segments().into_iter().flatten() {
        let max_bytes = if segments.is_empty() {
            MAX_FIRST_WORD_BYTES
        } else {
            MAX_LATER_WORD_BYTES
        };
        segments.push(word_or_mask(segment, max_bytes));
    }
    format!("/{}", segments.join("/"))
}

fn masked_query(query: &str) -> String {
    let parameters: Vec<String> = query.split('&').map(masked_parameter).collect();
    parameters.join("&")
}

fn masked_parameter(parameter: &str) -> String {
    match parameter.split_once('=') {
        Some((name, _)) => format!("{}={MASK}", word_or_mask(name, MAX_FIRST_WORD_BYTES)),
        None => MASK.to_owned(),
    }
}

/// Keeps a short word in small letters, such as `payroll` or `v2`.
fn word_or_mask(text: &str, max_bytes: usize) -> &str {
    let letters = text.trim_end_matches(|character: char| character.is_ascii_digit());
    let trailing_digits = text.len() - letters.len();
    let is_word = letters
        .chars()
        .all(|character| character.is_ascii_lowercase() || "-_.".contains(character));

    if is_word && text.len() <= max_bytes && trailing_digits <= MAX_TRAILING_DIGITS {
        text
    } else {
        MASK
    }
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn all_but_short_words_of_the_path_is_masked() {
        for (path, shown_path) in [
            ("/", "/"),
            ("/staff-relay/v2/events/", "/staff-relay/v2/events/"),
            ("//hook", "//hook"),
            (
                "/services/T024BE7LD/b024be7ld/XXXX",
                "/services/***/***/***",
            ),
            ("/hook/opensesame/s3cr3t/48151623", "/hook/***/***/***"),
            ("/correcthorsebatterystaple", "/***"),
            ("/hook;key=abc", "/***"),
            (
                "/hook?token=abc&abc&QUJDRA==#abc",
                "/hook?token=***&***&***=***#***",
            ),
        ] {
            let url = format!("https://example.com:8443{path}");
            let shown = format!("https://example.com:8443{shown_path}");
            assert_eq!(masked(&url), shown);
            assert_eq!(masked(&shown), shown);
        }
    }
}
