//! What a hurried clerk gets by taking every default, and how each mistake is undone.

mod duplicates;
mod employment;
mod equipment;
mod held_hires;
mod hires;
mod private_email;
mod sample;
mod sweep;
mod voiding;
