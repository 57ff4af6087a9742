//! `If-Match`: the versions that a request allows its resource to have.

use axum::{
    extract::FromRequestParts,
    http::{Method, header, request::Parts},
};
use unit_of_work::Precondition;

use crate::path::Id;

/// What compressing proxies add to an entity tag.
const CODINGS: [&str; 6] = ["gzip", "br", "zstd", "deflate", "df", "gunzip"];
const CODING_SEPARATORS: [char; 2] = ['-', ';'];

/// `None` where any version will do, or where the request is not about one resource.
pub(crate) async fn from_request(parts: &mut Parts) -> Option<Precondition> {
    let tags: Vec<&str> = parts
        .headers
        .get_all(header::IF_MATCH)
        .iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','))
        .map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"'))
        .collect();
    if tags.is_empty() || tags.contains(&"*") {
        return None;
    }
    let versions = tags.into_iter().filter_map(version_in).collect();

    let target = match <Id>::from_request_parts(parts, &()).await {
        Ok(Id(id)) => Some(id),
        // A PUT is about one resource even where its path has no id.
        Err(_) if parts.method == Method::PUT => None,
        Err(_) => return None,
    };
    Some(Precondition { target, versions })
}

/// A proxy that compresses makes the tag a weak one, or adds the coding to it, as in `1-gzip`. The
/// tag still names the version.
fn version_in(tag: &str) -> Option<i64> {
    if tag.ends_with(CODING_SEPARATORS) {
        return None;
    }

    let mut parts = tag.split(CODING_SEPARATORS);
    let number = parts.next()?;
    if !parts.all(|part| part.is_empty() || CODINGS.contains(&part)) {
        return None;
    }

    // `012` and `+12` are other tags than `12`.
    let version: i64 = number.parse().ok()?;
    (version.to_string() == number).then_some(version)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_proxys_coding_does_not_hide_the_version() {
        for tag in [
            "12",
            "12-gzip",
            "12-zstd",
            "12-br",
            "12--gzip",
            "12;gzip",
            "12-gzip-br",
        ] {
            assert_eq!(super::version_in(tag), Some(12), "{tag}");
        }
        for tag in ["", "012", "12-", "12-3", "12-old", "12gzip", "-gzip"] {
            assert_eq!(super::version_in(tag), None, "{tag}");
        }
    }
}
