//! The rules that a run has broken.

use std::{collections::HashSet, fmt::Debug, hash::Hash};

/// One line for each broken rule, with its count and a first case.
#[derive(Default)]
pub struct Findings(pub Vec<String>);

impl Findings {
    /// Records a violation if there is any such case.
    pub fn none<T: Debug>(&mut self, what: &str, cases: impl IntoIterator<Item = T>) {
        let cases: Vec<T> = cases.into_iter().collect();
        if let Some(first) = cases.first() {
            self.0
                .push(format!("{what}: {} cases, such as {first:?}", cases.len()));
        }
    }

    /// Records a violation, with what was seen, if it `is_broken`.
    pub fn report_if(&mut self, is_broken: bool, what: &str, seen: impl Debug) {
        if is_broken {
            self.none(what, [seen]);
        }
    }
}

/// The values that have come before.
pub fn repeats<T: Copy + Eq + Hash>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    let mut repeated = Vec::new();
    for value in values {
        if !seen.insert(value) {
            repeated.push(value);
        }
    }
    repeated
}
