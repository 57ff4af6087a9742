//! The rules of plans.

mod leaves;
mod order;
mod plan;

pub use self::{order::Due, plan::PlanChange};
