//! Finds the table in a file, or says what would.

mod key;
mod search;
mod sheets;
mod two_rows;
mod vocabulary;

pub(crate) use self::search::Found;
use self::search::nearest_header;
use crate::{
    error::Error,
    form::{Choices, Form},
    source::Source,
    text::listed,
};

/// `required` is as in [`Settings`](crate::Settings).
pub(crate) fn find_header(
    source: &Source,
    form: &Form,
    choices: &Choices,
    required: &[&[&str]],
) -> Result<Found, Error> {
    let found = nearest_header(source, form, choices);
    let found = found.map_err(|error| sheets::with_advice(error, source, form, choices, 0))?;
    let checked = found.header.check(found.last_row);
    let refusal = checked
        .err()
        .or_else(|| (!found.header.has_key()).then(|| no_key(source, &found, required)));
    match refusal {
        Some(error) => Err(sheets::with_advice(
            error,
            source,
            form,
            choices,
            found.header.fields(),
        )),
        None => sheets::check_choice(source, &found, choices).map(|()| found),
    }
}

/// The nearest header, whether or not it would do for an import.
pub(crate) fn any_header(source: &Source, form: &Form) -> Result<Found, Error> {
    let choices = Choices::default();
    nearest_header(source, form, &choices)
        .map_err(|error| sheets::with_advice(error, source, form, &choices, 0))
}

fn no_key(source: &Source, found: &Found, required: &[&[&str]]) -> Error {
    let header = &found.header;
    let form = found.header.form();
    let mut keys: Vec<_> = form
        .layout
        .keys
        .iter()
        .map(|key| form.name_of(key))
        .collect();
    keys.dedup();
    let separators = if source.is_workbook {
        ""
    } else {
        ", split by commas, semicolons or tabs"
    };
    let mut message = format!(
        "has no header row with a column for {}{separators}. {}Name the column with `map={}:HEADER`",
        keys.join(" or "),
        header.not_understood(),
        keys[0]
    );
    let remedies = key::likeliest_maps(source, found);
    if let Some(likeliest) = remedies.first() {
        message += &format!(", probably `{likeliest}`");
    }
    let lacking = required
        .iter()
        .filter(|fields| !fields.iter().any(|field| header.has(field)));
    let lacking: Vec<_> = lacking
        .filter_map(|fields| Some(form.name_of(fields.first()?)))
        .collect();
    if !lacking.is_empty() {
        let options: Vec<_> = lacking
            .iter()
            .map(|field| format!("map={field}:HEADER"))
            .collect();
        message += &format!(
            ". New records also need {}: add {}, or give them all one value with `default=FIELD:VALUE`",
            lacking.join(" and "),
            listed(options.iter().map(String::as_str))
        );
    }
    Error::unreadable("no_header", message).with_remedies(remedies)
}
