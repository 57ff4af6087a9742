//! What a kind of file holds, and what a caller may choose about reading one.
//!
//! A service describes each kind of file with a [`Form`]: its fields, and the headers that other
//! tools use for them. Where those do not fit, a caller gives options, which become [`Choices`]:
//! `map` reads a field from another column, `default` fills blank cells, and `mapValue` replaces a
//! word.

use std::slice;

use api_types::values::{Name, Note};
use garde::Validate;
use unit_of_work::text::{clean, clean_lines, key};

use crate::{
    error::Error,
    text::{listed, plain, shown},
};

/// What stands before a custom field's name, in a header and in an option.
pub const CUSTOM: &str = "custom.";

/// A field, and the other headers that mean it.
pub struct Column {
    pub field: &'static str,

    /// In lower case, with letters and digits only. Where a file has several, the first of these
    /// wins. The field's own name goes before them all, unless it has a place among them.
    pub aliases: &'static [&'static str],
}

/// The columns of one kind of file.
#[derive(Clone, Copy)]
pub struct Layout {
    pub columns: &'static [Column],

    /// A header row has at least one of these fields.
    pub keys: &'static [&'static str],

    /// The fields that hold dates, which share one order of day and month.
    pub dates: &'static [&'static str],
}

/// A layout, and how its columns bear on each other.
#[derive(Clone, Copy)]
pub struct Form {
    pub layout: Layout,

    /// A name in the manual, and the fields that can give its value. The first is the one that
    /// `map` sets.
    pub groups: &'static [(&'static str, &'static [&'static str])],

    /// Three plain headers: beside the second, the first is read as the third.
    pub contextual_headers: &'static [[&'static str; 3]],

    pub has_custom_fields: bool,
}

impl Form {
    /// The manual's name for a field.
    pub fn name_of<'a>(&self, field: &'a str) -> &'a str {
        self.groups
            .iter()
            .find(|(_, fields)| fields.contains(&field))
            .map_or(field, |(name, _)| name)
    }

    /// The manual's names for all its fields.
    pub(crate) fn names(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for column in self.layout.columns {
            let name = self.name_of(column.field);
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The fields that go by the same name as this one.
    pub(crate) fn group_of(&self, column: &'static Column) -> &'static [&'static str] {
        let group = self
            .groups
            .iter()
            .find(|(_, fields)| fields.contains(&column.field));
        group.map_or(slice::from_ref(&column.field), |(_, fields)| fields)
    }

    /// The `NAME` in `custom.NAME`.
    pub(crate) fn custom_name<'a>(&self, text: &'a str) -> Option<&'a str> {
        if !self.has_custom_fields {
            return None;
        }
        let (prefix, name) = text.trim().split_at_checked(CUSTOM.len())?;
        let name = name.trim();
        (prefix.eq_ignore_ascii_case(CUSTOM) && !name.is_empty()).then_some(name)
    }

    /// The field that an option names, by the manual's name or by any header that means it.
    fn target(&self, given: &str) -> Result<Target, String> {
        let given = &*clean(given);
        if let Some(name) = self.custom_name(given) {
            if Name::from(name.to_owned()).validate().is_err() {
                return Err("names too long a custom field".into());
            }
            return Ok(Target::Custom(name.to_owned()));
        }

        let columns = self.layout.columns;
        let word = plain(given);
        let has_that_name = |column: &&Column| plain(self.name_of(column.field)) == word;
        let has_that_header = |column: &&Column| {
            plain(column.field) == word || column.aliases.contains(&word.as_str())
        };
        let found = columns
            .iter()
            .find(has_that_name)
            .or_else(|| columns.iter().find(has_that_header));
        if let Some(column) = found {
            return Ok(Target::Field(self.group_of(column)[0]));
        }

        let mut names = self.names();
        if self.has_custom_fields {
            names.push("custom.NAME");
        }
        Err(format!(
            "`{}` is not a field; the fields are {}",
            shown(given),
            listed(names)
        ))
    }
}

/// The field that an option is about.
#[derive(Clone, PartialEq)]
pub(crate) enum Target {
    Field(&'static str),
    Custom(String),
}

/// One `mapValue`.
pub(crate) struct MappedValue {
    pub target: Target,

    /// As a key, in which letter case does not count.
    pub from: String,

    pub to: String,
}

impl MappedValue {
    /// Only the middle part may have colons, as a time of day has.
    fn read(form: &Form, text: &str) -> Result<Self, String> {
        let malformed = || {
            format!(
                "`{}` lacks a part; write it as `mapValue=FIELD:FROM:TO`",
                shown(text)
            )
        };
        let (field, words) = text.split_once(':').ok_or_else(malformed)?;
        let (from, to) = words.rsplit_once(':').ok_or_else(malformed)?;
        let target = form.target(field)?;
        let from = key(&clean(from));
        let to = clean(to).into_owned();

        if from.is_empty() {
            return Err(format!(
                "`{}` names no word; blank cells are filled with `default=FIELD:VALUE`",
                shown(text)
            ));
        }
        if to.chars().count() > Note::MAX_CHARS {
            return Err(format!(
                "gives `{}` a text of over {} characters",
                shown(field),
                Note::MAX_CHARS
            ));
        }
        Ok(Self { target, from, to })
    }
}

/// The options `map`, `default` and `mapValue`.
#[derive(Default)]
pub struct Choices {
    /// An empty header reads the field from no column.
    pub(crate) map: Vec<(Target, String)>,

    pub(crate) defaults: Vec<(Target, String)>,
    pub(crate) values: Vec<MappedValue>,
}

impl Choices {
    /// Each text is `FIELD:HEADER` or `FIELD:VALUE`.
    pub fn read(form: &Form, map: &[String], defaults: &[String]) -> Result<Self, Error> {
        let map = read_pairs(form, "map", "HEADER", map)?;
        let defaults = read_pairs(form, "default", "VALUE", defaults)?;

        let has_default = |key: &'static str| {
            defaults
                .iter()
                .any(|(target, _)| *target == Target::Field(key))
        };
        if let Some(key) = form.layout.keys.iter().find(|key| has_default(key)) {
            let message = format!(
                "cannot give every new record the same {key}; read it with `map={key}:HEADER`"
            );
            return Err(Error::Option {
                option: "default",
                message,
            });
        }
        Ok(Self {
            map,
            defaults,
            values: Vec::new(),
        })
    }

    /// Adds `mapValue`. Each text is `FIELD:FROM:TO`.
    pub fn with_values(mut self, form: &Form, given: &[String]) -> Result<Self, Error> {
        let refuse = |message| Error::Option {
            option: "mapValue",
            message,
        };
        for text in given {
            let value = MappedValue::read(form, text).map_err(refuse)?;
            let earlier = self
                .values
                .iter()
                .find(|other| other.target == value.target && other.from == value.from);
            if let Some(earlier) = earlier
                && earlier.to != value.to
            {
                let from = shown(&value.from);
                let one = shown(&earlier.to);
                let other = shown(&value.to);
                return Err(refuse(format!(
                    "reads `{from}` both as `{one}` and as `{other}`; give one of them"
                )));
            }
            self.values.push(value);
        }
        Ok(self)
    }
}

/// Reads the values of an option that is written `FIELD:TEXT`. `placeholder` is what an error calls
/// that text.
fn read_pairs(
    form: &Form,
    option: &'static str,
    placeholder: &str,
    given: &[String],
) -> Result<Vec<(Target, String)>, Error> {
    let mut pairs = Vec::<(Target, String)>::new();
    let refuse = |message| Error::Option { option, message };
    for text in given {
        let (field, rest) = text
            .split_once(':')
            .ok_or_else(|| refuse(format!("write it as `{option}=FIELD:{placeholder}`")))?;
        let target = form.target(field).map_err(refuse)?;
        if pairs.iter().any(|(earlier, _)| *earlier == target) {
            return Err(refuse(format!("is given twice for `{}`", shown(field))));
        }

        let may_have_lines = option == "default" && matches!(target, Target::Custom(_));
        let rest = if may_have_lines {
            clean_lines(rest)
        } else {
            clean(rest)
        };
        pairs.push((target, rest.into_owned()));
    }
    Ok(pairs)
}
