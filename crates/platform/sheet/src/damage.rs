//! The marks that a spreadsheet or a careless hand leaves on a file. Each is trusted only on good
//! evidence.

use csv::StringRecord;
use unit_of_work::{FieldError, text::clean};

use crate::text::{plain, shown};

/// What stands in a workbook's text for a formula that was saved with no value.
pub(crate) const UNCALCULATED: &str = "#UNCALCULATED!";
/// What stands there before an error cell's text that would not show by itself that it is one.
const ERROR_MARK: &str = "#ERROR!";
/// What a lookup gives where it finds nothing, in several languages.
#[rustfmt::skip]
const NOT_FOUND: [&str; 14] = [
    "#N/A", "#NV", "#N/D", "#N/B", "#N/V", "#I/T", "#Н/Д", "#Δ/Υ", "#YOK", "#BRAK", "#HIÁNYZIK", "#NEDOSTUPNÝ",
    "#NENÍ_K_DISPOZICI", "#SAKNAS",
];
/// The other error values with no closing `!` or `?`.
const OPEN_ERROR_VALUES: [&str; 4] = ["#GETTING_DATA", "#REF", "#NAME", "#VALUE"];
const TOTAL_LABELS: [&str; 7] = [
    "total",
    "totals",
    "subtotal",
    "grandtotal",
    "summe",
    "gesamt",
    "gesamtergebnis",
];
/// A spreadsheet keeps this many digits of a number.
const PRECISION: usize = 15;

/// What is wrong with a cell that shows a spreadsheet's complaint instead of a value. `name` is the
/// manual's name for the field.
pub(crate) fn error_value(field: &str, name: &str, cell: &str) -> Option<FieldError> {
    if cell == UNCALCULATED {
        let way = "open the workbook in a spreadsheet, recalculate it (Ctrl+Shift+F9 in LibreOffice) and save it";
        let message = format!("is a formula with no saved value; {way}");
        return Some(FieldError::new(field, message).with_code("uncalculated"));
    }
    if !is_error_value(cell) {
        return None;
    }
    let message = format!(
        "is a spreadsheet's error, `{}`; put the value in its place, or empty the cell",
        shown(cell)
    );
    if !NOT_FOUND.contains(&cell) {
        return Some(FieldError::new(field, message));
    }
    // Only the sender knows whether the lookup is broken, or there was nothing to find.
    let remedy = format!("mapValue={name}:{cell}:");
    let message =
        format!("{message}. If it means that there is no value, read it as blank with `{remedy}`");
    Some(FieldError::new(field, message).with_remedies([remedy]))
}

/// Spreadsheets add error values and translate them, so most are known by their form: a word in
/// capitals between `#` and `!` or `?`. LibreOffice also writes `Err:502`.
pub fn is_error_value(cell: &str) -> bool {
    let Some(rest) = cell.strip_prefix('#') else {
        let number = cell
            .strip_prefix("Err:")
            .or_else(|| cell.strip_prefix("Fehler:"));
        return number.is_some_and(|number| number.len() == 3 && is_digits(number));
    };
    let is_in_capitals = |word: &str| {
        word.trim_start_matches(['¡', '¿'])
            .starts_with(char::is_alphabetic)
            && !word
                .contains(|character: char| character.is_lowercase() || character.is_whitespace())
    };
    rest.strip_suffix(['!', '?']).is_some_and(is_in_capitals)
        || NOT_FOUND.contains(&cell)
        || OPEN_ERROR_VALUES.contains(&cell)
        || cell.starts_with(ERROR_MARK)
        || (cell.len() > 3 && cell.bytes().all(|byte| byte == b'#'))
}

/// The text of a workbook's error cell, in a form that [`error_value`] knows.
pub(crate) fn as_error_value(text: String) -> String {
    if is_error_value(&text) {
        text
    } else {
        format!("{ERROR_MARK} {text}")
    }
}

/// As `3.51235E+14`. Without the plus sign it may well be a real serial number.
pub(crate) fn is_in_e_notation(cell: &str) -> bool {
    cell.split_once("E+")
        .or_else(|| cell.split_once("e+"))
        .is_some_and(|(number, exponent)| {
            let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
            whole.len() == 1 && [whole, fraction, exponent].into_iter().all(is_digits)
        })
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A program that holds a column as floating-point numbers, as pandas does, writes `102` as
/// `102.0`.
fn without_fraction(text: &str) -> &str {
    text.strip_suffix(".0")
        .or_else(|| text.strip_suffix(".00"))
        .unwrap_or(text)
}

/// What is left of a whole number without its leading zeros, and without a `.0`. Other text has no
/// such form.
pub fn without_zeros(text: &str) -> Option<&str> {
    let whole = without_fraction(text);
    is_digits(whole).then(|| whole.trim_start_matches('0'))
}

/// Whether `given` is `stored` with its leading zeros dropped, a `.0` added, or its last digits
/// turned into zeros.
pub fn is_worn_form(given: &str, stored: &str) -> bool {
    let Some((digits, whole)) = without_zeros(given).zip(without_zeros(stored)) else {
        return false;
    };
    let is_cut = || {
        let split = digits
            .split_at_checked(PRECISION)
            .filter(|_| digits.len() == whole.len());
        split.is_some_and(|(kept, lost)| {
            whole.starts_with(kept) && lost.bytes().all(|byte| byte == b'0')
        })
    };
    let has_gained_no_zeros = without_fraction(given).len() <= without_fraction(stored).len();
    if digits == whole {
        given != stored && has_gained_no_zeros
    } else {
        is_cut()
    }
}

/// What a text file's header row says about the shape of its other rows.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    width: usize,
    delimiter: char,
    /// A space after the separator is this file's habit, and so shows nothing.
    is_spaced: bool,
}

impl Shape {
    pub fn of(header: &StringRecord, delimiter: u8) -> Self {
        Self {
            width: header.len(),
            delimiter: delimiter.into(),
            is_spaced: header.iter().skip(1).any(is_spaced),
        }
    }

    /// For a header of two rows, of which the other may be the longer.
    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// Why a row's cells cannot be the ones that were meant.
    pub fn fault(self, record: &StringRecord) -> Option<&'static str> {
        let is_split = || !self.is_spaced && record.iter().skip(1).any(is_spaced);
        if record.len() > self.width
            && (record
                .iter()
                .skip(self.width)
                .any(|cell| !clean(cell).is_empty())
                || is_split())
        {
            Some("has more cells than the header; a cell that holds the separator needs quotes")
        } else if record.as_slice().contains(['\n', '\r'])
            && record
                .iter()
                .enumerate()
                .any(|(column, cell)| self.holds_a_row(column, cell, record.len()))
        {
            Some(
                "has a stray quote, which takes the next row into one of its cells; remove the quote, or close it",
            )
        } else {
            None
        }
    }

    fn holds_a_row(self, column: usize, cell: &str, cells: usize) -> bool {
        let lines: Vec<&str> = cell
            .split(['\n', '\r'])
            .filter(|line| !line.is_empty())
            .collect();
        let [first, later @ ..] = lines.as_slice() else {
            return false;
        };
        let count = |line: &str| line.split(self.delimiter).count();
        // Prose has a space after each comma.
        let is_data = |line: &&str| {
            line.split(self.delimiter)
                .skip(1)
                .any(|part| self.is_spaced || !is_spaced(part))
        };
        // The first line began in the cells before the quote, and the last goes on in those after
        // it.
        let joins_two_rows = later.last().is_some_and(|last| {
            column + count(first) == self.width && count(last) + (cells - column - 1) == self.width
        });
        (joins_two_rows && lines.iter().any(is_data))
            || later
                .iter()
                .any(|line| count(line) == self.width && is_data(line))
    }
}

fn is_spaced(cell: &str) -> bool {
    cell.starts_with(' ') && !clean(cell).is_empty()
}

/// As a count or an amount of money.
pub(crate) fn is_number(cell: &str) -> bool {
    let is_date = cell.matches(['-', '/']).count() > 1;
    cell.trim_start_matches(['$', '€', '£', ' '])
        .starts_with(|first: char| first.is_ascii_digit())
        && !is_date
}

/// A number, or a formula that would have given one.
pub(crate) fn may_be_a_sum(cell: &str) -> bool {
    is_number(cell) || cell == UNCALCULATED
}

/// A row that sums the others up: a word such as `Total`, and then only numbers.
pub(crate) fn is_total(record: &StringRecord, keys: &[&str]) -> bool {
    let tells =
        |word: &str| is_total_label(word) || ["sum", "count"].contains(&plain(word).as_str());
    // Beside a tag, `Total station` is the name of a thing.
    label_of_sums(record).is_some_and(|label| {
        is_total_label(label)
            || (label.split([' ', ':']).any(tells) && keys.iter().all(|key| *key == label))
    })
}

/// As [`is_total`], where it is not known which cells are keys. Only an exact label counts then.
pub(crate) fn is_plainly_a_total(record: &StringRecord) -> bool {
    label_of_sums(record).is_some_and(is_total_label)
}

fn is_total_label(text: &str) -> bool {
    TOTAL_LABELS.contains(&plain(text).as_str())
}

/// A row's first filled cell, if all the others may be sums.
fn label_of_sums(record: &StringRecord) -> Option<&str> {
    let mut cells = record.iter().map(str::trim).filter(|cell| !cell.is_empty());
    cells
        .next()
        .filter(|label| label.len() <= 60 && cells.all(may_be_a_sum))
}

/// A line such as `Printed on 3 May` or a rule of dashes, alone in its row.
pub(crate) fn is_remark(record: &StringRecord, keys: &[&str]) -> bool {
    let mut cells = record.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let (Some(cell), None) = (cells.next(), cells.next()) else {
        return false;
    };
    // Outside a key's column, plain words may be a name whose row lacks the rest.
    let is_no_name = !keys.is_empty()
        || cell.contains(|character: char| character == ':' || character.is_ascii_digit());
    !cell.contains(char::is_alphanumeric) || (cell.split_whitespace().count() > 2 && is_no_name)
}
