//! What an employee's history says about a hire.

use unit_of_work::Tracked;

use crate::employees::model::Employee;

/// The sentences that the steps of one hire have added.
#[derive(Default)]
pub struct Notes(Vec<&'static str>);

impl Notes {
    pub fn add(&mut self, sentence: &'static str) {
        self.0.push(sentence);
    }

    /// Makes them the note of the employee's last change.
    pub fn write_to(self, employee: &mut Tracked<Employee>) {
        let note = (!self.0.is_empty()).then(|| self.0.join(" "));
        employee.note(note);
    }
}
