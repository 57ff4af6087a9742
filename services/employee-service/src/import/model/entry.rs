//! What is remembered of a row between the passes.

use super::row::Comeback;
use crate::employees::model::EmployeeId;

/// A row whose person is known, and what trying it on their record has shown.
#[derive(Clone, Copy)]
pub struct Entry {
    /// As a spreadsheet shows it.
    pub row_number: usize,

    /// Of the row and the stored record together.
    pub weight: usize,

    pub id: EmployeeId,
    pub is_new: bool,

    /// Whether it changes anything but the manager, before any plan.
    pub is_changed: bool,

    /// Whether the person is Terminated afterwards.
    pub has_left: bool,

    /// An export has a row for each erased record.
    pub is_erased: bool,

    /// Whether it gives a stored person a last day, or an earlier one.
    pub brings_end_forward: bool,

    pub comeback: Option<Comeback>,

    /// For a row that may make plans: 0 for a main row, and from 1 for the person's later rows.
    pub plan_rank: Option<usize>,
}

impl Entry {
    pub fn may_make_plans(&self) -> bool {
        self.plan_rank.is_some()
    }

    pub fn is_later_row(&self) -> bool {
        self.plan_rank > Some(0)
    }

    /// Whether the row's manager is for a plan, and not for today's chart.
    pub fn plans_manager(&self) -> bool {
        self.may_make_plans() && !self.is_new
    }
}
