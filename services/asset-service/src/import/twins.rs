//! Notices a new tag for what is likely an asset that is registered already.

use std::collections::HashMap;

use sea_orm::FromQueryResult;
use service_host::{
    Unit,
    sheet::{damage, is_placeholder},
};
use unit_of_work::{Error, Result, TenantScope, tenant_sql};

use super::row::Row;
use crate::domain::Asset;

/// Tags, by what a spreadsheet leaves of them and by their assets' serial numbers.
#[derive(Default)]
pub struct Twins {
    by_digits: HashMap<String, String>,
    by_serial: HashMap<String, String>,
}

fn serial_key(serial: &str) -> Option<String> {
    Some(serial.trim_start_matches('0').to_lowercase()).filter(|key| !is_placeholder(key))
}

impl Twins {
    pub async fn load(unit: &Unit, rows: &[(usize, Row)]) -> Result<Self> {
        #[derive(FromQueryResult)]
        struct Marks {
            tag: String,
            serial: Option<String>,
        }
        let digits = rows.iter().filter_map(|(_, row)| damage::without_zeros(&row.tag_key)).map(String::from);
        let serials = rows.iter().filter_map(|(_, row)| serial_key(row.details.serial.as_ref()?.as_deref()?));
        let sql = tenant_sql!(
            "SELECT tag, serial FROM assets
             WHERE tenant_id = $1 AND NOT voided AND (ltrim(tag_key, '0') = ANY ($2) OR lower(ltrim(serial, '0')) = ANY ($3)) ORDER BY id"
        );
        let (values, mut twins) =
            ([digits.collect::<Vec<_>>().into(), serials.collect::<Vec<_>>().into()], Self::default());
        for Marks { tag, serial } in unit.query(sql, values).await? {
            twins.first_like(&tag, serial.as_deref());
        }
        Ok(twins)
    }

    /// Remembers an asset, and gives the first other one with its digits and the first with its serial number.
    fn first_like(&mut self, tag: &str, serial: Option<&str>) -> [Option<String>; 2] {
        let keys = [damage::without_zeros(tag).map(String::from), serial.and_then(serial_key)];
        let first = |index: &mut HashMap<String, String>, key: &Option<String>| {
            Some(index.entry(key.clone()?).or_insert_with(|| tag.to_owned()).clone()).filter(|first| first != tag)
        };
        [first(&mut self.by_digits, &keys[0]), first(&mut self.by_serial, &keys[1])]
    }

    pub fn warning_for(&mut self, new: &Asset) -> Option<Error> {
        match self.first_like(&new.tag, new.serial.as_deref()) {
            [Some(first), _] => Some(Error::invalid(
                "tag",
                format!("makes a second asset, though but for leading zeros it is the tag `{first}`"),
            )),
            [_, Some(first)] => {
                Some(Error::invalid("serial", format!("is also that of `{first}`, and this row makes a second asset")))
            }
            _ => None,
        }
    }
}
