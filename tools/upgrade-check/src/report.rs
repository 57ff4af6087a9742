//! Prints how each promise fared.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    process::ExitCode,
};

use crate::expected::ACCEPTED;

const MAX_SHOWN: usize = 30;

#[derive(Default)]
pub struct Report {
    has_failed: Cell<bool>,
    /// The entries of [`ACCEPTED`] that some difference has matched.
    used: RefCell<BTreeSet<&'static str>>,
}

impl Report {
    pub fn note(&self, promise: &str, differences: Vec<String>) {
        let mut violations = Vec::new();
        for difference in differences {
            let line = format!("{promise}: {difference}");
            let is_part_of_line =
                |accepted: &&str| accepted.split('…').all(|part| line.contains(part));
            let matching: Vec<_> = ACCEPTED.iter().copied().filter(is_part_of_line).collect();
            if matching.is_empty() {
                violations.push(line);
            }
            self.used.borrow_mut().extend(matching);
        }
        self.print(promise, &violations);
    }

    fn print(&self, promise: &str, violations: &[String]) {
        for violation in violations.iter().take(MAX_SHOWN) {
            println!("violation: {violation}");
        }
        if violations.is_empty() {
            println!("{promise}: passed");
        } else {
            println!("{promise}: FAILED, with {} violations", violations.len());
            self.has_failed.set(true);
        }
    }

    /// An accepted difference that no longer occurs could hide a new one.
    pub fn finish(self) -> ExitCode {
        let used = self.used.take();
        let unused = ACCEPTED.iter().filter(|accepted| !used.contains(*accepted));
        self.print(
            "accepted differences",
            &Vec::from_iter(unused.map(|text| format!("nothing matched `{text}`"))),
        );
        if self.has_failed.get() {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }
    }
}
