//! Measures a workbook before it is read.
//!
//! A workbook is a zip file of XML parts, and its reader trusts what is inside: it loads the shared
//! texts and the styles whole, and buffers each row. So this first streams through every part, in
//! little memory, and refuses a file for which the reader would need too much.

use std::io::{self, BufReader, Cursor, Read};

use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};
use zip::ZipArchive;

use crate::{error::Error, text::shown};

const MIB: u64 = 1024 * 1024;
const MAX_UNPACKED_BYTES: u64 = 256 * MIB;

/// For what is not a sheet, since the reader may hold it whole.
const MAX_LOADED_PART_BYTES: u64 = 50 * MIB;

/// For a row of a sheet, or an entry of another part.
const MAX_ELEMENT_BYTES: u64 = 4 * MIB;
const MAX_PARTS: usize = 10_000;
const MAX_SHARED_TEXTS: u64 = 1_500_000;
const MAX_MERGED_RANGES: u64 = 2_000_000;

/// The reader spends at least `STYLE_BYTES` on a style, and copies into each one the font and
/// format that it names.
const MAX_ALL_STYLES_BYTES: u64 = 100 * MIB;
const STYLE_BYTES: u64 = 400;

/// What the reader spends on a shared text beside its bytes.
const SHARED_TEXT_BYTES: u64 = 56;

/// A row is the third level of a sheet's XML.
const ROW_DEPTH: i64 = 3;
const OTHER_ARCHIVE: &str = "is another kind of archive than xlsx, such as ods, Numbers or zip; \
                             save the sheet as xlsx, or as CSV";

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

#[derive(Clone, Copy, PartialEq)]
enum PartKind {
    SharedTexts,
    Styles,
    Sheet,
    Workbook,
    Other,
}

impl PartKind {
    /// `name` is in lower case.
    fn of(name: &str) -> Self {
        if name.ends_with("sharedstrings.xml") {
            Self::SharedTexts
        } else if name.ends_with("styles.xml") {
            Self::Styles
        } else if name.contains("worksheets") && name.ends_with(".xml") {
            Self::Sheet
        } else if name.ends_with("workbook.xml") {
            Self::Workbook
        } else {
            Self::Other
        }
    }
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

    let mut unpacked_bytes = 0;
    for index in 0..package.len() {
        let part = package.by_index_raw(index).map_err(damaged)?;
        unpacked_bytes += u128::from(part.size());
    }
    if unpacked_bytes > u128::from(MAX_UNPACKED_BYTES) {
        return Err(Error::TooLarge("256 MiB unpacked"));
    }

    let mut inspection = Inspection::default();
    let mut is_office_file = false;
    for index in 0..package.len() {
        let part = package.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        is_office_file |= name.ends_with(".rels");

        let size = part.size();
        inspection.add_part(part, PartKind::of(&name), size)?;
    }

    if !is_office_file {
        return Err(Error::unreadable("invalid_workbook", OTHER_ARCHIVE));
    }
    Ok(inspection)
}

impl Inspection {
    /// `size` is what the package declares for the part.
    fn add_part(&mut self, part: impl Read, kind: PartKind, size: u64) -> Result<(), Error> {
        if kind != PartKind::Sheet && size > MAX_LOADED_PART_BYTES {
            return Err(Error::TooLarge(
                "50 MiB unpacked for a workbook's texts, styles or any other part but a sheet",
            ));
        }

        // The declared size is only a claim, so the part is read to its end or one byte beyond it.
        let mut part = part.take(size + 1);
        let contents = match kind {
            PartKind::Other => Contents::default(),
            _ => scan(&mut part)?,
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

        if kind == PartKind::Styles {
            let bytes = contents.elements * (STYLE_BYTES + contents.longest_attribute);
            if bytes > MAX_ALL_STYLES_BYTES {
                let limit = "100 MiB for a workbook's styles; save the sheet as CSV";
                return Err(Error::TooLarge(limit));
            }
            self.held_bytes += bytes;
        }
        if kind == PartKind::SharedTexts {
            self.held_bytes += size + contents.shared_texts * SHARED_TEXT_BYTES;
        }
        self.has_formulas |= contents.has_formulas;
        self.awaits_calculation |= contents.awaits_calculation;
        self.merged_ranges = self.merged_ranges.max(contents.merged_ranges);
        Ok(())
    }
}

fn scan(part: impl Read) -> Result<Contents, Error> {
    let mut xml = Reader::from_reader(BufReader::new(part).take(MAX_ELEMENT_BYTES));
    let mut buffer = Vec::new();
    let mut depth = 0;
    let mut contents = Contents::default();
    loop {
        buffer.clear();
        let event = xml.read_event_into(&mut buffer);
        if xml.get_ref().limit() == 0 {
            return Err(Error::TooLarge("4 MiB unpacked in one row of a workbook"));
        }

        match event.map_err(damaged)? {
            Event::Eof => return Ok(contents),
            Event::Start(element) => {
                depth += 1;
                contents.add(&element)?;
            }
            Event::Empty(element) => contents.add(&element)?,
            Event::End(_) => depth -= 1,
            _ => {}
        }

        // The limit starts anew after each row.
        if depth < ROW_DEPTH {
            xml.get_mut().set_limit(MAX_ELEMENT_BYTES);
        }
    }
}

impl Contents {
    fn add(&mut self, element: &BytesStart<'_>) -> Result<(), Error> {
        self.elements += 1;
        match element.local_name().as_ref() {
            "f" => self.has_formulas = true,
            "si" => self.shared_texts += 1,
            "mergeCell" => self.merged_ranges += 1,
            "calcPr" => {
                let flag = element
                    .try_get_attribute("fullCalcOnLoad")
                    .map_err(damaged)?;
                self.awaits_calculation |=
                    flag.is_some_and(|flag| matches!(&*flag.value, "1" | "true"));
            }
            // A number format or a font, which each style that names it copies.
            "numFmt" | "name" | "family" => {
                self.longest_attribute = self.longest_attribute.max(element.len() as u64);
            }
            _ => {}
        }
        Ok(())
    }
}
