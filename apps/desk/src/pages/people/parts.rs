//! The pieces that several pages about people show.

use api_types::employees::{Employee, EmployeeStatus};
use maud::{Markup, html};

use crate::view::parts::badge;

pub const TABS: [(&str, &str); 3] = [
    ("/people", "Everyone"),
    ("/people/plans", "Plans"),
    ("/people/held-hires", "Held hires"),
];

pub fn status_badges(employee: &Employee) -> Markup {
    let has_left = employee.status == EmployeeStatus::Terminated;
    html! {
        @if employee.erased {
            (badge("Erased"))
        } @else if employee.voided {
            (badge("Voided"))
        } @else if employee.never_started {
            (badge("NeverStarted"))
        } @else {
            (badge(employee.status))
        }
        @if employee.on_leave && employee.status != EmployeeStatus::OnLeave {
            " " (badge(EmployeeStatus::OnLeave))
        }
        @if has_left && !employee.erased && !employee.voided {
            " " (badge(if employee.equipment_cleared { "Cleared" } else { "NotCleared" }))
        }
    }
}
