//! AMQP's reply codes, and the driver's errors as the kernel's.

use lapin::ErrorKind;

use crate::error::Error;

pub(super) const REPLY_SUCCESS: u16 = 200;
pub(super) const ACCESS_REFUSED: u16 = 403;
pub(super) const NOT_FOUND: u16 = 404;
pub(super) const RESOURCE_LOCKED: u16 = 405;
pub(super) const PRECONDITION_FAILED: u16 = 406;
pub(super) const INTERNAL_ERROR: u16 = 541;

/// `None` unless the error came from the broker.
pub(super) fn reply_code(error: &lapin::Error) -> Option<u16> {
    match error.kind() {
        ErrorKind::ProtocolError(error) => Some(error.get_id()),
        _ => None,
    }
}

/// This is not a `From`, which would make lapin's version a part of the public API.
pub(super) fn unavailable(error: lapin::Error) -> Error {
    Error::Unavailable(format!("broker: {error}").into())
}
