//! The macro that makes a type an event.

/// Implements `Event` for a type, and names the event after the type.
///
/// The fields that follow the colon, as in `event!(HireHeld: "applicationId")`, must not be null or
/// blank when the event is staged.
macro_rules! event {
    ($name:ident $(: $($required:literal),+)?) => {
        impl shared_kernel::Event for $name {
            const NAME: &'static str = stringify!($name);
            $(const REQUIRED: &'static [&'static str] = &[$($required),+];)?
        }
    };
}
