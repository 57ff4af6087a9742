//! The actions that move an employee from one status to another, and what follows from them for
//! other records. The rules for the employee's own record are in `employees::rules`.

mod queries;
pub mod routes;
pub mod transitions;
