//! The text of a status.

/// Gives an enum `as_str` and `Display`. Both write the variant's name, as its JSON does.
macro_rules! display_as_variant {
    ($status:ident: $($variant:ident),+) => {
        impl $status {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($variant),)+
                }
            }
        }

        impl std::fmt::Display for $status {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }
    };
}

pub(super) use display_as_variant;
