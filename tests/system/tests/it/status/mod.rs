//! The status is green only while the services agree, and each of them can write.
//!
//! Each test causes a fault, and then compares the status with the services' own records until all
//! is mended.

mod checks;
mod dead_letters;
mod discards;
mod restores;
mod storage;
