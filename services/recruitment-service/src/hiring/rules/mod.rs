//! The rules of a hire, and of the employment that it leads to.

mod employment;
pub mod hire;
