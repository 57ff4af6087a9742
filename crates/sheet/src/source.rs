//! A file of either kind, as text with separators.

use encoding_rs::Encoding;

use crate::{error::Error, workbook};

pub const WORKBOOK_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const ZIP: &[u8] = b"PK\x03\x04";
/// The container of `.xls` files, and of workbooks with a password.
const COMPOUND: &[u8] = b"\xD0\xCF\x11\xE0";

#[derive(Default)]
pub struct Source {
    pub(crate) text: String,
    /// A workbook's cells are what they are: nothing in them has been split, quoted or guarded by another program.
    pub(crate) is_workbook: bool,
    /// What to add where this sheet has no header, and another may.
    pub(crate) other_sheets: String,
}

impl Source {
    pub fn csv(bytes: Vec<u8>, encoding: &'static Encoding) -> Result<Self, Error> {
        let refuse = |message: String| Err(Error::unreadable("invalid_encoding", message));
        if bytes.starts_with(ZIP) {
            return refuse(format!(
                "is a workbook or another zip file, not CSV; send an xlsx file with `Content-Type: {WORKBOOK_TYPE}`"
            ));
        }
        if bytes.starts_with(COMPOUND) {
            return refuse(OLD_OR_LOCKED.into());
        }
        let (text, encoding, is_malformed) = encoding.decode(&bytes);
        // UTF-16 with no BOM is full of them.
        if let Some((before, after)) = text.split_once('\0').filter(|_| !is_malformed)
            && after.matches('\0').count() < text.len() / 10
        {
            return refuse(format!("has a NUL character in line {}; remove it", before.matches('\n').count() + 1));
        }
        if is_malformed || text.contains('\0') {
            return refuse(format!(
                "is not {} text; save it as CSV UTF-8, or name its charset, as in `Content-Type: text/csv; charset=windows-1252`",
                encoding.name()
            ));
        }
        Ok(Self { text: text.into_owned(), ..Self::default() })
    }

    /// The named sheet, or else the first that is visible.
    pub fn workbook(bytes: &[u8], sheet: Option<&str>) -> Result<Self, Error> {
        if !bytes.starts_with(ZIP) {
            let not_one = "is not an xlsx workbook; send a CSV file with `Content-Type: text/csv`";
            return Err(Error::unreadable(
                "invalid_workbook",
                if bytes.starts_with(COMPOUND) { OLD_OR_LOCKED } else { not_one },
            ));
        }
        let (text, other_sheets) = workbook::read(bytes, sheet)?;
        Ok(Self { text, is_workbook: true, other_sheets })
    }
}

const OLD_OR_LOCKED: &str = "is an xls workbook, or has a password; save it as xlsx with no password, or as CSV";
