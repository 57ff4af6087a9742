//! The employees that a file's rows name.

use service_host::{
    Unit,
    sheet::{Directory, Found, Unclear},
};
use unit_of_work::{Error, Result, TenantScope};

use super::{headers::VAGUE_HOLDER_FIELDS, row::Row};
use crate::{
    db::holder,
    domain::{EmployeeId, Holder},
};

pub struct People(Directory<EmployeeId>);

/// What a row says about who has its asset.
pub enum Named {
    /// With the field that names them.
    Holder(&'static str, EmployeeId),
    /// Its cells for the holder are blank.
    Nobody,
    /// The file has no such column, or one that may mean something else. A sign of a holder comes as a warning.
    Silent(Option<Error>),
    Unclear(Error),
}

impl People {
    pub async fn load<'a>(unit: &Unit, rows: impl Iterator<Item = &'a Row>) -> Result<Self> {
        let cells = |row: &'a Row| {
            row.holders.iter().map(|(_, cell)| cell.as_str()).chain(row.hints.iter().map(|hint| &**hint))
        };
        let mut directory = Directory::for_cells(rows.flat_map(cells));
        for holder in unit.rows(holder::Entity).filter(directory.candidates()).all().await? {
            directory.add(holder.id, Some(holder.number_key), holder.email_key, Some(holder.name_key));
        }
        Ok(Self(directory))
    }

    pub fn in_row(&self, row: &Row, has_holder_column: bool) -> Named {
        let cells: Vec<&str> = row.holders.iter().map(|(_, cell)| cell.as_str()).collect();
        let field = |place: usize| row.holders[place].0;
        match self.0.agree_on(&cells) {
            Ok(Some((place, id))) => Named::Holder(field(place), id),
            Ok(None) if has_holder_column => Named::Nobody,
            Ok(None) => {
                let is_someone = |hint: &str| !matches!(self.0.find(hint), Found::Nobody);
                let message =
                    "seems to name a holder in a column that is not read; if it does, give `map=holder:HEADER`";
                let has_sign = row.hints_at_a_person || row.hints.iter().any(|hint| is_someone(hint));
                Named::Silent(has_sign.then(|| Error::invalid("row", message)))
            }
            Err(Unclear::Nobody(place)) if VAGUE_HOLDER_FIELDS.contains(&field(place)) => {
                Named::Silent(Some(Holder::unknown(field(place))))
            }
            Err(Unclear::Nobody(place)) => Named::Unclear(Holder::unknown(field(place))),
            Err(Unclear::Ambiguous(place, message)) => Named::Unclear(Error::invalid(field(place), message)),
        }
    }
}

impl Named {
    pub fn holder_id(&self) -> Option<EmployeeId> {
        match self {
            Self::Holder(_, id) => Some(*id),
            _ => None,
        }
    }
}
