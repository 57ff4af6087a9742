//! Notices a new tag for what is likely an asset that is registered already.
//!
//! A spreadsheet drops the leading zeros of a tag, so `123` may be the stored `00123`. And a new
//! tag may come with the serial number of a stored asset, or of an earlier row. Such a row is still
//! imported, with a warning.

use std::{collections::HashMap, mem, sync::Arc};

use sheet::{Fingerprint, damage, is_placeholder};
use unit_of_work::{Error, Result, Unit};

use super::{queries, rules::row::Row};
use crate::inventory::model::Asset;

/// How many bytes of keys one query asks for. It holds several copies of them, and reads the whole
/// table.
const MAX_QUERY_BYTES: usize = 2 * 1024 * 1024;
const OVERHEAD_BYTES_PER_KEY: usize = 56;

/// The tag of the first asset that was seen with each key.
#[derive(Default)]
struct FirstTags(HashMap<Fingerprint, Arc<str>>);

impl FirstTags {
    /// Remembers `tag` if it is the first with this key. Gives the first, if that is another.
    fn remember(&mut self, key: Option<&str>, tag: &Arc<str>) -> Option<Arc<str>> {
        let first = self
            .0
            .entry(Fingerprint::of(key?))
            .or_insert_with(|| Arc::clone(tag));
        (first != tag).then(|| Arc::clone(first))
    }
}

/// The tags of the earlier assets that a new one looks like.
struct Lookalikes {
    with_same_digits: Option<Arc<str>>,
    with_same_serial: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Duplicates {
    by_digits: FirstTags,
    by_serial: FirstTags,

    // The keys that the database has not been asked for yet.
    pending_digits: Vec<String>,
    pending_serials: Vec<String>,
    pending_bytes: usize,
}

impl Duplicates {
    /// Queues a row's keys. The stored assets that have them are known at the latest after
    /// [`look_up`](Self::look_up).
    pub async fn want(&mut self, unit: &Unit, row: &Row) -> Result<()> {
        if let Some(digits) = damage::without_zeros(&row.tag_key) {
            self.pending_bytes += digits.len() + OVERHEAD_BYTES_PER_KEY;
            self.pending_digits.push(digits.to_owned());
        }
        if let Some(Some(serial)) = &row.details.serial
            && let Some(key) = serial_key(serial)
        {
            self.pending_bytes += key.len() + OVERHEAD_BYTES_PER_KEY;
            self.pending_serials.push(key);
        }

        if self.pending_bytes >= MAX_QUERY_BYTES {
            self.look_up(unit).await?;
        }
        Ok(())
    }

    pub async fn look_up(&mut self, unit: &Unit) -> Result<()> {
        if self.pending_bytes == 0 {
            return Ok(());
        }
        self.pending_bytes = 0;
        let digits = mem::take(&mut self.pending_digits);
        let serials = mem::take(&mut self.pending_serials);

        for asset in queries::oldest_with(unit, digits, serials).await? {
            self.remember(&asset.tag, asset.serial.as_deref());
        }
        Ok(())
    }

    /// Remembers a new asset, and gives the warning for it if it looks like an earlier one.
    pub fn check(&mut self, new: &Asset) -> Option<Error> {
        let lookalikes = self.remember(&new.tag, new.serial.as_deref());
        if let Some(first) = lookalikes.with_same_digits {
            let message = format!(
                "makes a second asset, though but for leading zeros it is the tag `{first}`"
            );
            return Some(Error::invalid("tag", message));
        }

        let first = lookalikes.with_same_serial?;
        let message = format!("is also that of `{first}`, and this row makes a second asset");
        Some(Error::invalid("serial", message))
    }

    fn remember(&mut self, tag: &str, serial: Option<&str>) -> Lookalikes {
        let tag: Arc<str> = tag.into();
        let serial = serial.and_then(serial_key);
        Lookalikes {
            with_same_digits: self.by_digits.remember(damage::without_zeros(&tag), &tag),
            with_same_serial: self.by_serial.remember(serial.as_deref(), &tag),
        }
    }
}

/// A placeholder such as `n/a` has no key, since many assets have it.
fn serial_key(serial: &str) -> Option<String> {
    let key = serial.trim_start_matches('0').to_lowercase();
    if is_placeholder(&key) {
        None
    } else {
        Some(key)
    }
}
