//! Places in a tenant's feed.

use std::{fmt, str::FromStr};

/// The place just after an entry. The mark tells that entry from one that a restore gave its number
/// to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub number: i64,
    pub mark: i64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{:016x}", self.number, self.mark)
    }
}

/// What `after` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Oldest,
    Latest,
    After(Cursor),
}

impl FromStr for Start {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let cursor = || {
            let (number, mark) = text.split_once('-')?;
            let number = number.parse().ok().filter(|number| *number < 1 << 53)?;
            let cursor = Cursor {
                number,
                mark: u64::from_str_radix(mark, 16).ok()?.cast_signed(),
            };
            (cursor.to_string() == text).then_some(Self::After(cursor))
        };
        match text {
            "" => Ok(Self::Oldest),
            "latest" => Ok(Self::Latest),
            _ => cursor().ok_or("must be `latest`, or a `nextCursor` from /api/events"),
        }
    }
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
