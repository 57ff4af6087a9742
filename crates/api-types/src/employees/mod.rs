//! The employee service's requests and answers.
