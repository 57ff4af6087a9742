//! A file of either kind, as text with separators.

use api_types::imports::WORKBOOK_TYPE;
use encoding_rs::{Encoding, UTF_8};

use crate::{decoding::Chunks, error::Error, merges::Merges};

pub(crate) const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

/// The container of `.xls` files, and of workbooks with a password.
pub(crate) const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0";

pub struct Source {
    bytes: Vec<u8>,
    encoding: &'static Encoding,

    /// A workbook's cells are what they are: nothing in them has been split, quoted or guarded by
    /// another program.
    pub(crate) is_workbook: bool,

    pub(crate) merges: Merges,
    pub(crate) sheets: Option<Sheets>,
}

/// The worksheets of the workbook that a source is from.
pub(crate) struct Sheets {
    pub names: Vec<String>,
    pub read: String,

    /// Whether the caller named the one that is read.
    pub is_chosen: bool,

    /// The first rows of other visible sheets, to tell which of them has a table.
    pub previews: Vec<(String, Source)>,
}

impl Sheets {
    pub fn others(&self) -> impl Iterator<Item = &str> {
        self.names
            .iter()
            .map(String::as_str)
            .filter(|name| *name != self.read)
    }
}

impl Default for Source {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            encoding: UTF_8,
            is_workbook: false,
            merges: Merges::default(),
            sheets: None,
        }
    }
}

impl Source {
    /// Refuses a file that is not text in this encoding.
    pub fn csv(bytes: Vec<u8>, encoding: &'static Encoding) -> Result<Self, Error> {
        if bytes.starts_with(ZIP_SIGNATURE) {
            return Err(invalid_encoding(format!(
                "is a workbook or another zip file, not CSV; \
                 send an xlsx file with `Content-Type: {WORKBOOK_TYPE}`"
            )));
        }
        if bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
            return Err(invalid_encoding(OLD_OR_LOCKED));
        }
        check_encoding(&bytes, encoding)?;

        Ok(Self {
            bytes,
            encoding,
            ..Self::default()
        })
    }

    pub(crate) fn sheet(text: String, merges: Merges) -> Self {
        Self {
            bytes: text.into_bytes(),
            encoding: UTF_8,
            is_workbook: true,
            merges,
            sheets: None,
        }
    }

    /// How many bytes of memory it holds.
    pub fn size(&self) -> usize {
        let previews = self
            .sheets
            .iter()
            .flat_map(|sheets| &sheets.previews)
            .map(|(_, preview)| preview.size());
        self.bytes.len() + self.merges.size() + previews.sum::<usize>()
    }

    pub(crate) fn chunks(&self) -> Chunks<'_> {
        Chunks::new(&self.bytes, self.encoding)
    }
}

pub(crate) const OLD_OR_LOCKED: &str =
    "is an xls workbook, or has a password; save it as xlsx with no password, or as CSV";

fn invalid_encoding(message: impl Into<String>) -> Error {
    Error::unreadable("invalid_encoding", message)
}

fn check_encoding(bytes: &[u8], encoding: &'static Encoding) -> Result<(), Error> {
    let mut chunks = Chunks::new(bytes, encoding);
    let mut length = 0;
    let mut nuls = 0;
    let mut line_of_first_nul = 1;
    for chunk in chunks.by_ref() {
        if nuls == 0 {
            let before_nul = chunk.split('\0').next().unwrap_or_default();
            line_of_first_nul += before_nul.matches('\n').count();
        }
        nuls += chunk.matches('\0').count();
        length += chunk.len();
    }
    if !chunks.is_malformed && nuls == 0 {
        return Ok(());
    }

    // A few NULs are strays. UTF-16 with no BOM is full of them.
    if !chunks.is_malformed && nuls <= length / 10 {
        let message = format!("has a NUL character in line {line_of_first_nul}; remove it");
        return Err(invalid_encoding(message));
    }
    let remedy = if nuls > 0 {
        "charset=utf-16le"
    } else {
        "charset=windows-1252"
    };
    let message = format!(
        "is not {} text; save it as CSV UTF-8, or name its charset, \
         as in `Content-Type: text/csv; {remedy}`",
        chunks.encoding().name()
    );
    Err(invalid_encoding(message).with_remedies(vec![remedy.to_owned()]))
}
