//! Reading a file's cells. Nothing here knows of the stored records.

mod row;
mod status;
mod timeline;

pub use self::{
    row::{has_managers, manager_cells, own_keys, row},
    status::EMPLOYMENT_TYPE,
    timeline::timeline,
};
