//! Finding the employees that a file's rows name.

use sheet::{Directory, Found, Header, MatchError};
use unit_of_work::{Error, Result, Unit};

use super::rules::{
    headers::{HOLDER, VAGUE_HOLDER_FIELDS},
    holder_cells::NamedHolder,
    row::Row,
};
use crate::holders::model::{self as holder, EmployeeId, Holder};

#[derive(Default)]
pub struct People {
    directory: Directory<EmployeeId>,
}

impl People {
    /// Queues the people whom a row names. They are known at the latest after
    /// [`look_up`](Self::look_up).
    pub async fn want(&mut self, unit: &Unit, row: &Row) -> Result<()> {
        for cell in &row.holders {
            self.directory.want(&cell.text);
        }
        for hint in &row.hints.cells {
            self.directory.want(hint);
        }

        if self.directory.needs_look_up() {
            self.look_up(unit).await?;
        }
        Ok(())
    }

    pub async fn look_up(&mut self, unit: &Unit) -> Result<()> {
        self.directory.look_up(unit, holder::Entity).await
    }

    /// Whom the row's cells for the holder name. If there are several, they must agree.
    pub fn holder_in(&self, row: &Row, header: &Header) -> NamedHolder {
        let texts: Vec<&str> = row.holders.iter().map(|cell| cell.text.as_str()).collect();
        let field_at = |index: usize| row.holders[index].field;

        match self.directory.agree_on(&texts) {
            Ok(Some((index, id))) => NamedHolder::Known {
                field: field_at(index),
                id,
            },
            Ok(None) if has_holder_column(header) => NamedHolder::Nobody,
            Ok(None) => NamedHolder::NotStated {
                hint: self.hint_in(row),
            },
            Err(MatchError::Nobody(index)) => {
                let field = field_at(index);
                let error = Holder::unknown(field);
                if VAGUE_HOLDER_FIELDS.contains(&field) {
                    NamedHolder::NotStated { hint: Some(error) }
                } else {
                    NamedHolder::MatchError(error)
                }
            }
            Err(MatchError::Ambiguous(index, message)) => {
                NamedHolder::MatchError(Error::invalid(field_at(index), message))
            }
            Err(MatchError::Contradicted(index, message)) => {
                let field = field_at(index);
                let contradiction = HOLDER.contradiction(header, field, &message);
                NamedHolder::MatchError(Error::invalid(field, contradiction.message))
            }
        }
    }

    /// The remark for a row that seems to name its holder in a column that is not read.
    fn hint_in(&self, row: &Row) -> Option<Error> {
        let is_someone = |cell: &str| !matches!(self.directory.find(cell), Found::Nobody);
        let seems_to_name_someone =
            row.hints.has_person_header || row.hints.cells.iter().any(|cell| is_someone(cell));
        if !seems_to_name_someone {
            return None;
        }

        Some(Error::invalid(
            "row",
            "seems to name a holder in a column that is not read; \
             if it does, give `map=holder:HEADER`",
        ))
    }
}

/// Whether the file has a column that can only be the holder's.
fn has_holder_column(header: &Header) -> bool {
    let has_plain_column = HOLDER
        .fields
        .iter()
        .any(|field| header.has(field) && !VAGUE_HOLDER_FIELDS.contains(field));
    has_plain_column || HOLDER.reads_pair(header)
}
