//! Writing CSV that a spreadsheet opens as it is, and runs nothing of.

use unit_of_work::{Error, Result};

use crate::text::needs_guard;

/// Without it, Excel reads the file in the machine's own code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The start of a file.
pub fn head(headers: &[&str]) -> Vec<u8> {
    format!("{BYTE_ORDER_MARK}{}\r\n", headers.join(",")).into_bytes()
}

pub fn lines<const N: usize>(rows: Vec<[Option<String>; N]>) -> Result<Vec<u8>> {
    // Quotes keep a cell whole in a spreadsheet that splits at semicolons, where its second half could be a formula.
    let mut writer = csv::WriterBuilder::new();
    let mut writer =
        writer.terminator(csv::Terminator::CRLF).quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for row in rows {
        let cells =
            row.map(Option::unwrap_or_default).map(|cell| if needs_guard(&cell) { format!("'{cell}") } else { cell });
        writer.write_record(cells).map_err(|error| Error::Internal(error.into()))?;
    }
    writer.into_inner().map_err(|error| Error::Internal(error.into_error().into()))
}
