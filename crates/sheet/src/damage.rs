//! The marks that a spreadsheet or a careless hand leaves on a file. Each is trusted only on good evidence.

use csv::StringRecord;

use crate::text::{plain, shown};

/// What stands in a workbook's text for a formula that was saved with no value.
pub(crate) const UNCALCULATED: &str = "#UNCALCULATED!";
const ERROR_VALUES: [&str; 12] = [
    "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#BEZUG!", "#WERT!",
];
/// A spreadsheet keeps this many digits of a number.
const PRECISION: usize = 15;

/// What is wrong with a cell that shows a spreadsheet's complaint instead of a value.
pub(crate) fn error_value(cell: &str) -> Option<String> {
    if cell == UNCALCULATED {
        Some("is a formula with no saved value; open the workbook in a spreadsheet and save it again".to_owned())
    } else if ERROR_VALUES.contains(&cell) || (cell.len() > 3 && cell.bytes().all(|byte| byte == b'#')) {
        Some(format!("is a spreadsheet's error, `{}`; put the value in its place, or empty the cell", shown(cell)))
    } else {
        None
    }
}

/// As `3.51235E+14`. Without the plus sign it may well be a real serial number.
pub(crate) fn is_in_e_notation(cell: &str) -> bool {
    cell.split_once("E+").or_else(|| cell.split_once("e+")).is_some_and(|(number, exponent)| {
        let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
        whole.len() == 1 && [whole, fraction, exponent].into_iter().all(is_digits)
    })
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// What is left of a number once a spreadsheet has dropped its leading zeros. Other text has no such form.
pub fn without_zeros(text: &str) -> Option<&str> {
    is_digits(text).then(|| text.trim_start_matches('0'))
}

/// Whether `given` is `stored` with its leading zeros dropped, or its last digits turned into zeros.
pub fn is_worn_form(given: &str, stored: &str) -> bool {
    let Some((digits, whole)) = without_zeros(given).zip(without_zeros(stored)) else { return false };
    let is_cut = || {
        let split = digits.split_at_checked(PRECISION).filter(|_| digits.len() == whole.len());
        split.is_some_and(|(kept, lost)| whole.starts_with(kept) && lost.bytes().all(|byte| byte == b'0'))
    };
    if digits == whole { given.len() < stored.len() } else { is_cut() }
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
        Self { width: header.len(), delimiter: delimiter.into(), is_spaced: header.iter().skip(1).any(is_spaced) }
    }

    /// Why a row's cells cannot be the ones that were meant.
    pub fn fault(self, record: &StringRecord) -> Option<&'static str> {
        let is_split = || !self.is_spaced && record.iter().skip(1).any(is_spaced);
        if record.len() > self.width
            && (record.iter().skip(self.width).any(|cell| !cell.trim().is_empty()) || is_split())
        {
            Some("has more cells than the header; a cell that holds the separator needs quotes")
        } else if record.as_slice().contains(['\n', '\r'])
            && record.iter().enumerate().any(|(column, cell)| self.holds_a_row(column, cell, record.len()))
        {
            Some("has a stray quote, which takes the next row into one of its cells; remove the quote, or close it")
        } else {
            None
        }
    }

    fn holds_a_row(self, column: usize, cell: &str, cells: usize) -> bool {
        let lines: Vec<&str> = cell.split(['\n', '\r']).filter(|line| !line.is_empty()).collect();
        let [first, later @ ..] = lines.as_slice() else { return false };
        let count = |line: &str| line.split(self.delimiter).count();
        // Prose has a space after each comma.
        let is_data = |line: &&str| line.split(self.delimiter).skip(1).any(|part| self.is_spaced || !is_spaced(part));
        // The first line began in the cells before the quote, and the last goes on in those after it.
        let joins_two_rows = later.last().is_some_and(|last| {
            column + count(first) == self.width && count(last) + (cells - column - 1) == self.width
        });
        (joins_two_rows && lines.iter().any(is_data))
            || later.iter().any(|line| count(line) == self.width && is_data(line))
    }
}

fn is_spaced(cell: &str) -> bool {
    cell.starts_with(' ') && !cell.trim().is_empty()
}

/// A row that sums the others up: a word such as `Total`, and then only numbers.
pub(crate) fn is_total(record: &StringRecord, keys: &[&str]) -> bool {
    const LABELS: [&str; 7] = ["total", "totals", "subtotal", "grandtotal", "summe", "gesamt", "gesamtergebnis"];
    let is_number = |cell: &str| {
        let is_date = cell.matches(['-', '/']).count() > 1;
        cell.trim_start_matches(['$', '€', '£', ' ']).starts_with(|first: char| first.is_ascii_digit()) && !is_date
    };
    let mut cells = record.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let Some(label) = cells.next().filter(|label| label.len() <= 60) else { return false };
    let is_label = |text: &str| LABELS.contains(&plain(text).as_str());
    let tells = |word: &str| is_label(word) || ["sum", "count"].contains(&plain(word).as_str());
    // Beside a tag, `Total station` is the name of a thing.
    (is_label(label) || (label.split([' ', ':']).any(tells) && keys.iter().all(|key| *key == label)))
        && cells.all(is_number)
}

/// A line such as `Printed on 3 May` or a rule of dashes, alone in its row.
pub(crate) fn is_remark(record: &StringRecord, keys: &[&str]) -> bool {
    let mut cells = record.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let (Some(cell), None) = (cells.next(), cells.next()) else { return false };
    // Outside a key's column, plain words may be a name whose row lacks the rest.
    let is_no_name =
        !keys.is_empty() || cell.contains(|character: char| character == ':' || character.is_ascii_digit());
    !cell.contains(char::is_alphanumeric) || (cell.split_whitespace().count() > 2 && is_no_name)
}
