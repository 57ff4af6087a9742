//! Model-based tests: random steps over moving days, with invariants that are checked after each.
//!
//! `simulated` calls the rules of the three services directly. `employees`, `recruitment` and
//! `assets` stand in for each service's tables and handlers, `world` carries the events between
//! them, and `checks` holds the invariants. A failure prints its seed and every step that led to
//! it.
//!
//! `running` does the same with the real services, for what needs their databases: files, past days
//! and custodies.

mod assets;
mod checks;
mod employees;
mod generator;
mod recruitment;
mod running;
mod simulated;
mod world;
