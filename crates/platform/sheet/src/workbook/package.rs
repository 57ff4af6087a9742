//! A workbook is a zip file, and its reader trusts what is inside. This looks first, in little
//! memory.

use std::io::{self, BufReader, Cursor, Read};

use quick_xml::{Reader, events::Event};
use zip::ZipArchive;

use crate::{error::Error, text::shown};

const MIB: u64 = 1024 * 1024;
const MAX_UNPACKED: u64 = 256 * MIB;
/// For what is not a sheet, since the reader may hold it whole.
const MAX_HELD: u64 = 50 * MIB;
/// For a row of a sheet, or an entry of another part.
const MAX_PIECE: u64 = 4 * MIB;
const MAX_PARTS: usize = 10_000;
const MAX_SHARED_TEXTS: u64 = 1_500_000;
const MAX_MERGED_RANGES: u64 = 2_000_000;
/// The reader spends at least `STYLE_BYTES` on a style, and copies into each one the font and
/// format that it names.
const MAX_STYLES: u64 = 100 * MIB;
const STYLE_BYTES: u64 = 400;
/// What the reader spends on a shared text beside its bytes.
const SHARED_TEXT_BYTES: u64 = 56;
const OTHER_ARCHIVE: &str = "is another kind of archive than xlsx, such as ods, Numbers or zip; save the sheet as xlsx, or as CSV";

#[derive(Default)]
pub(super) struct Inspection {
    /// Whether any sheet has some.
    pub has_formulas: bool,
    /// Whether the workbook asks for its formulas to be calculated when it is opened.
    pub awaits_calculation: bool,
    /// The most that one sheet has.
    pub merged_ranges: u64,
    /// The memory that the reader takes for the shared texts and the styles.
    pub held_bytes: u64,
}

/// What one part of the package has.
#[derive(Default)]
struct Contents {
    elements: u64,
    shared_texts: u64,
    longest_attribute: u64,
    merged_ranges: u64,
    awaits_calculation: bool,
    has_formulas: bool,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    let cause = shown(&cause.to_string());
    Error::unreadable(
        "invalid_workbook",
        format!("is not a whole xlsx workbook ({cause}); save it again as xlsx, or as CSV"),
    )
}

/// Refuses a package that would take too much time or memory to read.
pub(super) fn inspect(bytes: &[u8]) -> Result<Inspection, Error> {
    let mut package = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if package.len() > MAX_PARTS {
        return Err(Error::TooLarge("10,000 parts in a workbook"));
    }
    let sizes = (0..package.len()).map(|place| {
        package
            .by_index_raw(place)
            .map(|part| u128::from(part.size()))
    });
    if sizes.sum::<Result<u128, _>>().map_err(damaged)? > MAX_UNPACKED.into() {
        return Err(Error::TooLarge("256 MiB unpacked"));
    }
    let mut inspection = Inspection::default();
    let mut is_office_file = false;
    for place in 0..package.len() {
        let part = package.by_index(place).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let size = part.size();
        is_office_file |= name.ends_with(".rels");
        let has_texts = name.ends_with("sharedstrings.xml");
        let has_styles = name.ends_with("styles.xml");
        let is_sheet =
            name.contains("worksheets") && name.ends_with(".xml") && !has_texts && !has_styles;
        if !is_sheet && size > MAX_HELD {
            return Err(Error::TooLarge(
                "50 MiB unpacked for a workbook's texts, styles or any other part but a sheet",
            ));
        }
        // The declared size is only a claim.
        let mut part = part.take(size + 1);
        let is_scanned = is_sheet || has_texts || has_styles || name.ends_with("workbook.xml");
        let contents = if is_scanned {
            scan(&mut part)?
        } else {
            Contents::default()
        };
        io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        if part.limit() == 0 {
            return Err(damaged("a part unpacks to more than it declares"));
        }
        if contents.shared_texts > MAX_SHARED_TEXTS {
            return Err(Error::TooLarge("1,500,000 different texts in a workbook"));
        }
        if contents.merged_ranges > MAX_MERGED_RANGES {
            return Err(Error::TooLarge("2,000,000 merged ranges in a sheet"));
        }
        let styles = if has_styles {
            contents.elements * (STYLE_BYTES + contents.longest_attribute)
        } else {
            0
        };
        if styles > MAX_STYLES {
            return Err(Error::TooLarge(
                "100 MiB for a workbook's styles; save the sheet as CSV",
            ));
        }
        let texts = if has_texts {
            size + contents.shared_texts * SHARED_TEXT_BYTES
        } else {
            0
        };
        inspection.held_bytes += styles + texts;
        inspection.has_formulas |= contents.has_formulas;
        inspection.awaits_calculation |= contents.awaits_calculation;
        inspection.merged_ranges = inspection.merged_ranges.max(contents.merged_ranges);
    }
    if !is_office_file {
        return Err(Error::unreadable("invalid_workbook", OTHER_ARCHIVE));
    }
    Ok(inspection)
}

fn scan(part: impl Read) -> Result<Contents, Error> {
    let mut xml = Reader::from_reader(BufReader::new(part).take(MAX_PIECE));
    let mut buffer = Vec::new();
    let mut depth = 0;
    let mut contents = Contents::default();
    loop {
        buffer.clear();
        let event = xml.read_event_into(&mut buffer);
        if xml.get_ref().limit() == 0 {
            return Err(Error::TooLarge("4 MiB unpacked in one row of a workbook"));
        }
        let event = event.map_err(damaged)?;
        match &event {
            Event::Eof => return Ok(contents),
            Event::End(_) => depth -= 1,
            Event::Start(element) | Event::Empty(element) => {
                depth += i64::from(matches!(event, Event::Start(_)));
                contents.elements += 1;
                match element.local_name().as_ref() {
                    "f" => contents.has_formulas = true,
                    "si" => contents.shared_texts += 1,
                    "mergeCell" => contents.merged_ranges += 1,
                    "calcPr" => {
                        let flag = element
                            .try_get_attribute("fullCalcOnLoad")
                            .map_err(damaged)?;
                        contents.awaits_calculation |=
                            flag.is_some_and(|flag| matches!(&*flag.value, "1" | "true"));
                    }
                    "numFmt" | "name" | "family" => {
                        contents.longest_attribute =
                            contents.longest_attribute.max(element.len() as u64)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        // A row is the third level of a sheet.
        if depth < 3 {
            xml.get_mut().set_limit(MAX_PIECE);
        }
    }
}
