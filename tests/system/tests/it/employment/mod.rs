//! An employment from the hire to the clearance, with its dates, plans and equipment.

mod corrections;
mod equipment;
mod hires;
mod history;
mod joiners;
mod leavers;
mod plans;
mod scheduler;
