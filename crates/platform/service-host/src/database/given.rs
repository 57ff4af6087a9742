//! The two places from which connection parameters come.

use std::collections::BTreeMap;

/// What the URL says, by libpq's names.
pub(super) type Parameters = BTreeMap<String, String>;

/// Looks up an environment variable. An empty one counts as unset.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;
