//! Several ids in one query parameter, so that a client needs no call for each.

use serde::{Deserialize, Deserializer, de::Error};

use crate::id::IdOf;

const MAX_IDS: usize = 100;

/// Up to 100 ids with commas between. Document it as
/// `#[param(value_type = Option<Vec<Uuid>>, explode = false)]`.
pub struct IdList<K>(Vec<IdOf<K>>);

impl<K> IdList<K> {
    pub fn iter(&self) -> impl Iterator<Item = IdOf<K>> {
        self.0.iter().copied()
    }
}

impl<K> Clone for IdList<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<'de, K> Deserialize<'de> for IdList<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let ids: Option<Vec<IdOf<K>>> = text
            .split_terminator(',')
            .map(|id| id.parse().ok().map(IdOf::from_uuid))
            .collect();
        match ids {
            Some(ids) if ids.len() <= MAX_IDS => Ok(Self(ids)),
            _ => Err(D::Error::custom(format!(
                "must be at most {MAX_IDS} ids, with commas between"
            ))),
        }
    }
}
