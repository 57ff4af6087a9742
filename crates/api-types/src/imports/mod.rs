//! The options and the answers of imports and exports.
