//! Fixtures and steps that the tests of several features share.

pub mod browser;
pub mod company;
pub mod database;
pub mod days;
pub mod events;
pub mod imports;
pub mod integration;
pub mod processes;
pub mod records;
pub mod rewinds;
pub mod system;
pub mod tab;
pub mod tasks;
pub mod tokens;
