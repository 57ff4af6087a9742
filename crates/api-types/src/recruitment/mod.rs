//! The recruitment service's requests and answers.
