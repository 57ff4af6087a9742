//! The integration service's requests and answers.
