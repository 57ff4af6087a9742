//! The asset service's requests and answers.
