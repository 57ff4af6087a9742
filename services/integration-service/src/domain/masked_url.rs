//! An endpoint's URL as it is shown and stored in the clear. Many receivers take a token in the
//! path or the query.

use url::Url;

pub const MASK: &str = "***";
/// The first segment mostly names the receiver. A token that someone made up is more likely to
/// follow it.
const LONGEST_FIRST_WORD: usize = 15;
const LONGEST_LATER_WORD: usize = 7;
const MOST_DIGITS: usize = 3;

/// Keeps a short word in small letters, such as `payroll` or `v2`.
fn word_or_mask(text: &str, longest: usize) -> &str {
    let letters = text.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_a_word = letters
        .chars()
        .all(|character| character.is_ascii_lowercase() || "-_.".contains(character));
    if is_a_word && text.len() <= longest && text.len() - letters.len() <= MOST_DIGITS {
        text
    } else {
        MASK
    }
}

fn masked_parameter(parameter: &str) -> String {
    match parameter.split_once('=') {
        Some((name, _)) => format!("{}={MASK}", word_or_mask(name, LONGEST_FIRST_WORD)),
        None => MASK.to_owned(),
    }
}

/// Masking a masked URL changes nothing.
pub fn masked(url: &str) -> String {
    let Ok(mut url) = Url::parse(url) else {
        return MASK.to_owned();
    };
    let longest = std::iter::once(LONGEST_FIRST_WORD).chain(std::iter::repeat(LONGEST_LATER_WORD));
    let segments = url.path_segments().into_iter().flatten().zip(longest);
    let path =
        Vec::from_iter(segments.map(|(segment, longest)| word_or_mask(segment, longest))).join("/");
    let query = url
        .query()
        .map(|query| Vec::from_iter(query.split('&').map(masked_parameter)).join("&"));
    url.set_path(&format!("/{path}"));
    url.set_query(query.as_deref());
    url.set_fragment(url.fragment().and(Some(MASK)));
    url.into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_but_short_words_of_the_path_is_masked() {
        for (rest, shown) in [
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
            let [url, shown] = [rest, shown].map(|rest| format!("https://example.com:8443{rest}"));
            assert_eq!(
                [super::masked(&url), super::masked(&shown)],
                [shown.clone(), shown]
            );
        }
    }
}
