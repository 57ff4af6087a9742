//! Positions in a tenant's feed.

use std::{fmt, str::FromStr};

/// Far above any real entry's number, and low enough that no sum with it overflows.
const NUMBER_LIMIT: i64 = 1 << 53;

/// The position just after an entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub number: i64,

    /// Tells that entry from another that got the same number after a restore.
    pub mark: i64,
}

impl Cursor {
    /// Accepts only the very text that a cursor is written as.
    fn parse(text: &str) -> Option<Self> {
        let (number, mark) = text.split_once('-')?;
        let cursor = Self {
            number: number.parse().ok()?,
            mark: u64::from_str_radix(mark, 16).ok()?.cast_signed(),
        };

        let is_valid = cursor.number < NUMBER_LIMIT && cursor.to_string() == text;
        is_valid.then_some(cursor)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{:016x}", self.number, self.mark)
    }
}

/// Where a read starts, as the parameter `after` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Oldest,
    Latest,
    After(Cursor),
}

impl Start {
    pub fn cursor(self) -> Option<Cursor> {
        match self {
            Self::After(cursor) => Some(cursor),
            Self::Oldest | Self::Latest => None,
        }
    }
}

impl FromStr for Start {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "" => Ok(Self::Oldest),
            "latest" => Ok(Self::Latest),
            _ => Cursor::parse(text)
                .map(Self::After)
                .ok_or("must be `latest`, or a `nextCursor` from /api/events"),
        }
    }
}

/// Why a cursor cannot be followed.
pub enum StaleCursor {
    /// Retention has deleted entries after it.
    Expired,

    /// The feed has no such entry, as after a restore.
    Rewound,
}

#[cfg(test)]
mod tests {
    use super::{Cursor, Start};

    #[test]
    fn a_cursor_reads_back_and_a_damaged_one_does_not() {
        for mark in [0, 1, -1, i64::MIN, i64::MAX] {
            let cursor = Cursor { number: 42, mark };
            assert_eq!(cursor.to_string().parse(), Ok(Start::After(cursor)));
        }
        for bad in [
            "42",
            "42-",
            "42-1f",
            "-1-0000000000000000",
            "+1-0000000000000000",
            "9223372036854775807-0000000000000000",
        ] {
            assert!(bad.parse::<Start>().is_err(), "{bad}");
        }
    }
}
