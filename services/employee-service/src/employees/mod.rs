//! The employee record: its row, the rules of an employment, and creating, editing and finding
//! people.
//!
//! # Adding a field
//!
//! 1. Add the column in a new migration, in `migrations/`.
//! 2. Add it to the row in [`model::employee`], and to `Employee`, `NewEmployee` and
//!    `EmployeePatch` in `api_types::employees`.
//! 3. Follow the compiler's errors. The answer, the creation, the patch, the erasure and the
//!    import each name every field, so none of them can miss the new one.
//! 4. Decide what the compiler cannot:
//!    - If files are to have it, add it to `import/headers.rs` and `export/columns.rs`.
//!    - If a search is to find it, add it to `refresh_keys` in `rules/events.rs`.
//!    - If other services need it, add it to `public_state` there, and to `EmployeeState`.
//!    - If some roles may not see it, hide it in `audience.rs`.
//!    - If its history may outlive an erasure, list it as impersonal in `erasure/rules.rs`.

pub mod audience;
pub mod listing;
pub mod model;
pub mod queries;
pub mod routes;
pub mod rules;
