//! The rules of an endpoint, of its URL, and of what its answers mean.

pub mod endpoint;
pub mod masked_url;
pub mod networks;
pub mod retries;
