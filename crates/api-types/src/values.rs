//! The kinds of value that requests and files hold, each with its limits and its schema.

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use text_rules::{clean, clean_lines};
use utoipa::ToSchema;

const YEARS: std::ops::RangeInclusive<i32> = 1900..=2999;
const OUT_OF_RANGE: &str = "must be in the years 1900 to 2999";

/// A short text. Invisible characters and surplus spaces are dropped.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Validate, ToSchema,
)]
#[serde(from = "String")]
#[garde(transparent)]
#[schema(min_length = 1, max_length = 200, example = "Text")]
pub struct Name(#[garde(custom(not_blank), custom(at_most(200)))] String);

/// A longer text.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Validate, ToSchema,
)]
#[serde(from = "String")]
#[garde(transparent)]
#[schema(max_length = 2000, example = "A few words")]
pub struct Note(#[garde(custom(at_most(Note::MAX_CHARS)))] String);

impl Note {
    /// In characters.
    pub const MAX_CHARS: usize = 2000;
}

/// An email address. Its letter case is kept, and does not count in comparisons.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Validate, ToSchema,
)]
#[serde(from = "String")]
#[garde(transparent)]
#[schema(format = Email, max_length = 254, example = "ada@example.com")]
pub struct Email(#[garde(email, custom(at_most(254)))] String);

/// The request to void a record that should never have existed.
#[derive(Clone, Debug, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Entered twice"}))]
pub struct Voiding {
    /// Kept in the record's history.
    #[garde(dive, custom(not_blank))]
    pub reason: Note,
}

macro_rules! text_conversions {
    ($($kind:ident: $clean:ident),*) => {$(
        impl From<String> for $kind {
            fn from(text: String) -> Self {
                Self($clean(&text).into_owned())
            }
        }

        impl From<$kind> for String {
            fn from(text: $kind) -> Self {
                text.0
            }
        }

        impl std::ops::Deref for $kind {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    )*};
}

text_conversions!(Name: clean, Note: clean_lines, Email: clean);

fn not_blank(text: &str, (): &()) -> garde::Result {
    if text.is_empty() {
        return Err(garde::Error::new("must not be blank"));
    }
    Ok(())
}

/// Limits a text to so many characters. It also refuses NUL, which PostgreSQL cannot store.
fn at_most(limit: usize) -> impl Fn(&str, &()) -> garde::Result {
    move |text, ()| {
        if text.contains('\0') {
            return Err(garde::Error::new("must not contain NUL"));
        }
        if text.chars().count() > limit {
            let message = format!("must be at most {limit} characters");
            return Err(garde::Error::new(message));
        }
        Ok(())
    }
}

/// A date, written `YYYY-MM-DD`, in the years 1900 to 2999.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, format = Date)]
pub struct Day(pub NaiveDate);

impl Day {
    pub fn checked(date: NaiveDate) -> Result<Self, &'static str> {
        if YEARS.contains(&date.year()) {
            Ok(Self(date))
        } else {
            Err(OUT_OF_RANGE)
        }
    }
}

impl TryFrom<String> for Day {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The parser also takes other spellings, such as 2026-3-2.
        match text.parse::<NaiveDate>() {
            Ok(date) if date.to_string() == text => Self::checked(date),
            _ => Err("must be a date, written YYYY-MM-DD"),
        }
    }
}

impl From<Day> for NaiveDate {
    fn from(day: Day) -> Self {
        day.0
    }
}

/// An RFC 3339 instant in the years 1900 to 2999.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Instant(pub DateTime<Utc>);

impl<'de> Deserialize<'de> for Instant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let instant = DateTime::parse_from_rfc3339(&text)
            .map_err(|_| D::Error::custom("must be an instant such as 2026-03-02T09:15:00Z"))?
            .to_utc();

        Day::checked(instant.date_naive()).map_err(D::Error::custom)?;
        Ok(Self(instant))
    }
}

/// Reads a `PATCH` field that has `#[serde(default)]`. `None` then means that the field is absent,
/// and the inner type decides whether `null` is allowed.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Applies a `PATCH` field that cannot be cleared.
pub fn patch<T>(field: &mut T, value: Option<impl Into<T>>) {
    if let Some(value) = value {
        *field = value.into();
    }
}

/// Applies a `PATCH` field that `null` clears.
pub fn patch_optional<T>(field: &mut Option<T>, value: Option<Option<impl Into<T>>>) {
    patch(field, value.map(|value| value.map(Into::into)));
}
