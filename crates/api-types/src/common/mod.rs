//! What every service asks and answers: pages, histories, warnings and problems.
