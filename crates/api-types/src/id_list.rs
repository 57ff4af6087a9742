//! Several ids in one query parameter.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use uuid::Uuid;

const MAX_IDS: usize = 100;

/// Up to 100 ids with commas between.
#[derive(Clone, Debug)]
pub struct IdList(pub Vec<Uuid>);

impl Serialize for IdList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ids: Vec<String> = self.0.iter().map(Uuid::to_string).collect();
        serializer.serialize_str(&ids.join(","))
    }
}

impl<'de> Deserialize<'de> for IdList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let ids: Result<Vec<Uuid>, _> = text.split_terminator(',').map(str::parse).collect();
        match ids {
            Ok(ids) if ids.len() <= MAX_IDS => Ok(Self(ids)),
            _ => Err(D::Error::custom(format!(
                "must be at most {MAX_IDS} ids, with commas between"
            ))),
        }
    }
}
