//! A hash that stands in for a text, where one text is remembered for each row of a file.

use std::{
    hash::{BuildHasher, Hash, RandomState},
    sync::LazyLock,
};

/// They are random, so no file can be made to have two texts with one fingerprint.
static HASHERS: LazyLock<[RandomState; 2]> =
    LazyLock::new(|| [RandomState::new(), RandomState::new()]);

/// A hash of 128 bits, which takes the same room however long the text is. It means nothing outside
/// this process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64, u64);

impl Fingerprint {
    pub fn of(value: impl Hash) -> Self {
        Self(HASHERS[0].hash_one(&value), HASHERS[1].hash_one(&value))
    }

    /// Half as long, for a filter that may let another text through.
    pub(crate) fn short(value: impl Hash) -> u64 {
        HASHERS[0].hash_one(value)
    }
}
