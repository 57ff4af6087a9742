//! Applications: one candidate's way to one opening, with its interviews and its offer. The last
//! step, the hire, is in `hiring`.

pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
