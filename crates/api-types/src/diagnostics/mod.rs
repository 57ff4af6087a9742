//! What a service shows its operators, and the repairs that they ask for.
