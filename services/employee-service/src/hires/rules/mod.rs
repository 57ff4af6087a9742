//! How a hire's record and a held hire change.

mod held_hire;
mod hire_record;
