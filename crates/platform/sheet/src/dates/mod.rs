//! Dates as people write them. None is ever guessed.
//!
//! `03/04/26` may be three different days, and one cell cannot say which. So a file's dates are
//! read in two steps. First all of them are gathered, and `evidence` finds what they show together:
//! one `24/10/2014` proves that the day comes first. Then `parser` reads each cell in that order,
//! or in the one that the caller gave. A cell that is still ambiguous is an error that names the
//! options.
//!
//! `spelling` splits one cell into its numbers, `instant` reads a time of day after them, and
//! `truncation` notices a date that the end of the file has cut short.

mod evidence;
mod instant;
mod parser;
mod spelling;
mod truncation;

pub(crate) use self::{
    evidence::DateColumn,
    parser::Dates,
    spelling::{is_a_date, is_no_date, is_open_end},
    truncation::{Truncation, truncation_of},
};
