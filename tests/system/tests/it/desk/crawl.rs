//! Following the links of the desk.

use std::collections::{BTreeSet, VecDeque};

/// A link without the ids and values in it.
fn shape(link: &str) -> String {
    let is_value = |part: &str| {
        part.contains(|character: char| character.is_ascii_digit() || character.is_uppercase())
    };
    let parts: Vec<_> = link
        .split(['/', '?', '=', '&'])
        .filter(|part| !is_value(part))
        .collect();
    parts.join("/")
}

/// Opens one page of each [`shape`] that links lead to from the start page, and gives their number.
/// `open` gives the links of the page that it has opened.
pub async fn crawl(mut open: impl AsyncFnMut(&str) -> Vec<String>) -> usize {
    let mut waiting = VecDeque::from(["/".to_owned()]);
    let mut seen = BTreeSet::from([shape("/")]);
    while let Some(path) = waiting.pop_front() {
        for link in open(&path).await {
            if link.starts_with('/') && seen.insert(shape(&link)) {
                waiting.push_back(link);
            }
        }
    }
    seen.len()
}
