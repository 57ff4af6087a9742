//! A refusal that several rules share.

use unit_of_work::Error;

pub fn dates_out_of_order(field: &'static str, message: String) -> Error {
    Error::Invalid {
        code: "dates_out_of_order",
        field,
        message,
    }
}
