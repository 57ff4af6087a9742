//! The employees that a file's rows name.

use service_host::{
    Unit,
    sheet::{Directory, Found, Unclear},
};
use sheet::Header;
use unit_of_work::{Error, Result};

use super::{
    headers::{HOLDER, VAGUE_HOLDER_FIELDS},
    row::Row,
};
use crate::{
    db::holder,
    domain::{EmployeeId, Holder},
};

#[derive(Default)]
pub struct People(Directory<EmployeeId>);

/// What a row says about who has its asset.
pub enum Named {
    /// With the field that names them.
    Holder(&'static str, EmployeeId),
    /// Its cells for the holder are blank.
    Nobody,
    /// The file has no such column, or one that may mean something else. A sign of a holder comes
    /// as a warning.
    Silent(Option<Error>),
    Unclear(Error),
}

impl People {
    /// Makes the people whom a row names known, at the latest after [`look_up`](Self::look_up).
    pub async fn want(&mut self, unit: &Unit, row: &Row) -> Result<()> {
        row.holders.iter().for_each(|(_, cell)| self.0.want(cell));
        row.hints.iter().for_each(|hint| self.0.want(hint));
        if self.0.needs_look_up() {
            self.look_up(unit).await
        } else {
            Ok(())
        }
    }

    pub async fn look_up(&mut self, unit: &Unit) -> Result<()> {
        self.0.look_up(unit, holder::Entity).await
    }

    pub fn in_row(&self, row: &Row, header: &Header) -> Named {
        let cells: Vec<&str> = row.holders.iter().map(|(_, cell)| cell.as_str()).collect();
        let field = |place: usize| row.holders[place].0;
        match self.0.agree_on(&cells) {
            Ok(Some((place, id))) => Named::Holder(field(place), id),
            Ok(None) if has_holder_column(header) => Named::Nobody,
            Ok(None) => {
                let is_someone = |hint: &str| !matches!(self.0.find(hint), Found::Nobody);
                let message = "seems to name a holder in a column that is not read; if it does, give `map=holder:HEADER`";
                let has_sign =
                    row.hints_at_a_person || row.hints.iter().any(|hint| is_someone(hint));
                Named::Silent(has_sign.then(|| Error::invalid("row", message)))
            }
            Err(Unclear::Nobody(place)) if VAGUE_HOLDER_FIELDS.contains(&field(place)) => {
                Named::Silent(Some(Holder::unknown(field(place))))
            }
            Err(Unclear::Nobody(place)) => Named::Unclear(Holder::unknown(field(place))),
            Err(Unclear::Ambiguous(place, message)) => {
                Named::Unclear(Error::invalid(field(place), message))
            }
            Err(Unclear::Contradicted(place, message)) => {
                let message = HOLDER.contradiction(header, field(place), &message).message;
                Named::Unclear(Error::invalid(field(place), message))
            }
        }
    }
}

fn has_holder_column(header: &Header) -> bool {
    let is_plainly_one = |field: &&str| header.has(field) && !VAGUE_HOLDER_FIELDS.contains(field);
    HOLDER.fields.iter().any(is_plainly_one) || HOLDER.reads_pair(header)
}

impl Named {
    pub fn holder_id(&self) -> Option<EmployeeId> {
        match self {
            Self::Holder(_, id) => Some(*id),
            _ => None,
        }
    }
}
