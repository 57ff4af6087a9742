//! Notices a new tag for what is likely an asset that is registered already.

use std::{collections::HashMap, sync::Arc};

use sea_orm::FromQueryResult;
use service_host::{
    Unit,
    sheet::{damage, is_placeholder},
};
use sheet::Fingerprint;
use unit_of_work::{Error, Result, TenantScope, tenant_sql};

use super::row::Row;
use crate::domain::Asset;

/// The keys in one query. It holds several copies of them, and reads the whole table.
const QUERY_BYTES: usize = 2 * 1024 * 1024;
const BYTES_BESIDE_A_KEY: usize = 56;

type Tags = HashMap<Fingerprint, Arc<str>>;

/// Tags, by what a spreadsheet leaves of them and by their assets' serial numbers.
#[derive(Default)]
pub struct Twins {
    by_digits: Tags,
    by_serial: Tags,
    /// The digits and the serial numbers that the database has not been asked for.
    unasked: [Vec<String>; 2],
    unasked_bytes: usize,
}

fn serial_key(serial: &str) -> Option<String> {
    Some(serial.trim_start_matches('0').to_lowercase()).filter(|key| !is_placeholder(key))
}

impl Twins {
    /// Makes a row's stored twins known, at the latest after [`look_up`](Self::look_up).
    pub async fn want(&mut self, unit: &Unit, row: &Row) -> Result<()> {
        let digits = damage::without_zeros(&row.tag_key).map(String::from);
        let serial = row
            .details
            .serial
            .as_ref()
            .and_then(|serial| serial_key(serial.as_deref()?));
        for (unasked, key) in self.unasked.iter_mut().zip([digits, serial]) {
            self.unasked_bytes += key.as_ref().map_or(0, |key| key.len() + BYTES_BESIDE_A_KEY);
            unasked.extend(key);
        }
        if self.unasked_bytes >= QUERY_BYTES {
            self.look_up(unit).await
        } else {
            Ok(())
        }
    }

    pub async fn look_up(&mut self, unit: &Unit) -> Result<()> {
        #[derive(FromQueryResult)]
        struct Marks {
            tag: String,
            serial: Option<String>,
        }
        if std::mem::take(&mut self.unasked_bytes) == 0 {
            return Ok(());
        }
        let sql = tenant_sql!(
            "SELECT tag, serial FROM (
                 (SELECT DISTINCT ON (ltrim(tag_key, '0')) id, tag, serial FROM assets
                  WHERE tenant_id = $1 AND NOT voided AND ltrim(tag_key, '0') = ANY ($2) ORDER BY ltrim(tag_key, '0'), id)
                 UNION
                 (SELECT DISTINCT ON (lower_case(ltrim(serial, '0'))) id, tag, serial FROM assets
                  WHERE tenant_id = $1 AND NOT voided AND lower_case(ltrim(serial, '0')) = ANY ($3) ORDER BY lower_case(ltrim(serial, '0')), id)
             ) firsts ORDER BY id"
        );
        for Marks { tag, serial } in unit
            .query(sql, std::mem::take(&mut self.unasked).map(Into::into))
            .await?
        {
            self.first_like(&tag, serial.as_deref());
        }
        Ok(())
    }

    /// Remembers an asset, and gives the first other one with its digits and the first with its
    /// serial number.
    fn first_like(&mut self, tag: &str, serial: Option<&str>) -> [Option<Arc<str>>; 2] {
        let tag: Arc<str> = tag.into();
        let first = |index: &mut Tags, key: Option<&str>| {
            let first = index
                .entry(Fingerprint::of(key?))
                .or_insert_with(|| Arc::clone(&tag));
            (*first != tag).then(|| Arc::clone(first))
        };
        let serial = serial.and_then(serial_key);
        [
            first(&mut self.by_digits, damage::without_zeros(&tag)),
            first(&mut self.by_serial, serial.as_deref()),
        ]
    }

    pub fn warning_for(&mut self, new: &Asset) -> Option<Error> {
        match self.first_like(&new.tag, new.serial.as_deref()) {
            [Some(first), _] => Some(Error::invalid(
                "tag",
                format!(
                    "makes a second asset, though but for leading zeros it is the tag `{first}`"
                ),
            )),
            [_, Some(first)] => Some(Error::invalid(
                "serial",
                format!("is also that of `{first}`, and this row makes a second asset"),
            )),
            _ => None,
        }
    }
}
