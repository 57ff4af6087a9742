//! What an operator sees and does: health, metrics, alerts, traces, the console and repairs.

mod alerts;
mod console;
mod health;
mod outages;
mod outside_queues;
mod repairs;
mod server_scripts;
mod staffctl;
mod telemetry;
mod traces;
