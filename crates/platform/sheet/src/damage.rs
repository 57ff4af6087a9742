//! The marks that a spreadsheet or a careless edit leaves on a file.
//!
//! These are error values such as `#N/A`, numbers that have lost their leading zeros or their last
//! digits, and rows that are totals or remarks. Real data can look like any of them, so each test
//! here asks for good evidence.

use api_types::common::FieldError;
use csv::StringRecord;

use crate::text::{plain, shown};

/// What stands in a workbook's text for a formula that was saved with no value.
pub(crate) const UNCALCULATED: &str = "#UNCALCULATED!";

/// What is put before the text of a workbook's error cell, if that text is not known as an error.
const ERROR_MARK: &str = "#ERROR!";

/// What a lookup gives where it finds nothing, in several languages.
#[rustfmt::skip]
const NOT_FOUND: [&str; 14] = [
    "#N/A", "#NV", "#N/D", "#N/B", "#N/V", "#I/T", "#Н/Д", "#Δ/Υ", "#YOK", "#BRAK", "#HIÁNYZIK",
    "#NEDOSTUPNÝ", "#NENÍ_K_DISPOZICI", "#SAKNAS",
];

/// The other error values with no closing `!` or `?`.
const UNPUNCTUATED_ERROR_VALUES: [&str; 4] = ["#GETTING_DATA", "#REF", "#NAME", "#VALUE"];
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

/// A longer text is no label of a total.
const MAX_LABEL_BYTES: usize = 60;

/// What is wrong with a cell that shows a spreadsheet's complaint instead of a value. `name` is the
/// manual's name for the field.
pub(crate) fn error_value(field: &str, name: &str, cell: &str) -> Option<FieldError> {
    if cell == UNCALCULATED {
        let message = "is a formula with no saved value; open the workbook in a spreadsheet, \
                       recalculate it (Ctrl+Shift+F9 in LibreOffice) and save it";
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

    let has_the_usual_form = rest
        .strip_suffix(['!', '?'])
        .is_some_and(is_word_in_capitals);
    // A spreadsheet shows `####` where a column is too narrow for its value.
    let is_overflow = cell.len() > 3 && cell.bytes().all(|byte| byte == b'#');
    has_the_usual_form
        || is_overflow
        || NOT_FOUND.contains(&cell)
        || UNPUNCTUATED_ERROR_VALUES.contains(&cell)
        || cell.starts_with(ERROR_MARK)
}

fn is_word_in_capitals(word: &str) -> bool {
    let starts_with_a_letter = word
        .trim_start_matches(['¡', '¿'])
        .starts_with(char::is_alphabetic);
    starts_with_a_letter
        && !word.contains(char::is_lowercase)
        && !word.contains(char::is_whitespace)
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
    let Some((number, exponent)) = cell.split_once("E+").or_else(|| cell.split_once("e+")) else {
        return false;
    };
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    whole.len() == 1 && is_digits(whole) && is_digits(fraction) && is_digits(exponent)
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
pub fn is_mangled_number(given: &str, stored: &str) -> bool {
    let Some((given_digits, stored_digits)) = without_zeros(given).zip(without_zeros(stored))
    else {
        return false;
    };
    if given_digits == stored_digits {
        let has_gained_zeros = without_fraction(given).len() > without_fraction(stored).len();
        return given != stored && !has_gained_zeros;
    }

    let Some((kept, lost)) = given_digits.split_at_checked(PRECISION) else {
        return false;
    };
    given_digits.len() == stored_digits.len()
        && stored_digits.starts_with(kept)
        && lost.bytes().all(|byte| byte == b'0')
}

/// As a count or an amount of money.
pub(crate) fn is_number(cell: &str) -> bool {
    let is_date = cell.matches(['-', '/']).count() > 1;
    let amount = cell.trim_start_matches(['$', '€', '£', ' ']);
    amount.starts_with(|first: char| first.is_ascii_digit()) && !is_date
}

/// A number, or a formula that would have given one.
pub(crate) fn may_be_a_sum(cell: &str) -> bool {
    is_number(cell) || cell == UNCALCULATED
}

/// A row that sums the others up: a word such as `Total`, and then only numbers.
pub(crate) fn is_total(record: &StringRecord, keys: &[&str]) -> bool {
    let Some(label) = label_of_sums(record) else {
        return false;
    };
    if is_total_label(label) {
        return true;
    }

    // Beside a tag, `Total station` is the name of a thing.
    let has_another_key = keys.iter().any(|key| *key != label);
    let means_a_total =
        |word: &str| is_total_label(word) || ["sum", "count"].contains(&plain(word).as_str());
    !has_another_key && label.split([' ', ':']).any(means_a_total)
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
    let mut cells = filled_cells(record);
    let label = cells.next()?;
    (label.len() <= MAX_LABEL_BYTES && cells.all(may_be_a_sum)).then_some(label)
}

fn filled_cells(record: &StringRecord) -> impl Iterator<Item = &str> {
    record.iter().map(str::trim).filter(|cell| !cell.is_empty())
}

/// A line such as `Printed on 3 May` or a rule of dashes, alone in its row.
pub(crate) fn is_remark(record: &StringRecord, keys: &[&str]) -> bool {
    let mut cells = filled_cells(record);
    let Some(cell) = cells.next() else {
        return false;
    };
    if cells.next().is_some() {
        return false;
    }
    if !cell.contains(char::is_alphanumeric) {
        return true;
    }

    // Outside a key's column, plain words may be a name whose row lacks the rest.
    let is_no_name = !keys.is_empty()
        || cell.contains(|character: char| character == ':' || character.is_ascii_digit());
    is_no_name && cell.split_whitespace().count() > 2
}
