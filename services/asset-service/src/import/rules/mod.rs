//! Reading a row of a file, and applying it to an asset.

pub mod apply;
pub mod custody;
pub mod headers;
pub mod holder_cells;
pub mod row;
mod status;
