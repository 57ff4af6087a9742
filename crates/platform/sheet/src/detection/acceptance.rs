//! Accepts the header that was found, or refuses the file with advice.

use super::{
    key,
    search::{FoundHeader, nearest_header},
    sheets,
};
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
) -> Result<FoundHeader, Error> {
    let with_advice =
        |error, field_count| sheets::with_advice(error, source, form, choices, field_count);
    let found = nearest_header(source, form, choices).map_err(|error| with_advice(error, 0))?;

    let field_count = found.header.field_count();
    if let Err(error) = found.header.check(found.last_row) {
        return Err(with_advice(error, field_count));
    }
    if !found.header.has_key() {
        return Err(with_advice(no_key(source, &found, required), field_count));
    }
    sheets::check_choice(source, &found, choices)?;
    Ok(found)
}

/// The nearest header, whether or not it would do for an import.
pub(crate) fn any_header(source: &Source, form: &Form) -> Result<FoundHeader, Error> {
    let choices = Choices::default();
    nearest_header(source, form, &choices)
        .map_err(|error| sheets::with_advice(error, source, form, &choices, 0))
}

fn no_key(source: &Source, found: &FoundHeader, required: &[&[&str]]) -> Error {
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
        "has no header row with a column for {}{separators}. \
         {}Name the column with `map={}:HEADER`",
        keys.join(" or "),
        header.not_understood(),
        keys[0]
    );

    let remedies = key::likeliest_maps(source, found);
    if let Some(likeliest) = remedies.first() {
        message += &format!(", probably `{likeliest}`");
    }

    let lacking: Vec<_> = required
        .iter()
        .filter(|fields| !fields.iter().any(|field| header.has(field)))
        .filter_map(|fields| Some(form.name_of(fields.first()?)))
        .collect();
    if !lacking.is_empty() {
        let options: Vec<_> = lacking
            .iter()
            .map(|field| format!("map={field}:HEADER"))
            .collect();
        message += &format!(
            ". New records also need {}: add {}, \
             or give them all one value with `default=FIELD:VALUE`",
            lacking.join(" and "),
            listed(options.iter().map(String::as_str))
        );
    }
    Error::unreadable("no_header", message).with_remedies(remedies)
}
