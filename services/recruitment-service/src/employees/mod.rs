//! The employee service's events about employees. Each brings an employee's state, which may tell
//! what became of a hire, or that the person was erased.

pub mod handlers;
