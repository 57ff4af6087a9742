//! An amount of money, which is text so that no digit is lost.

use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_WHOLE_DIGITS: usize = 18;
const MAX_DECIMAL_PLACES: usize = 4;

// The recruitment service also stores this JSON, inside an application's offer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Money {
    #[garde(custom(decimal))]
    #[schema(pattern = r"^[0-9]{1,18}(\.[0-9]{1,4})?$", example = "72000.00")]
    pub amount: String,

    /// An ISO 4217 code.
    #[garde(custom(currency_code))]
    #[schema(pattern = "^[A-Z]{3}$", example = "EUR")]
    pub currency: String,
}

fn is_digits(text: &str, max_length: usize) -> bool {
    (1..=max_length).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn decimal(text: &str, (): &()) -> garde::Result {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    if is_digits(whole, MAX_WHOLE_DIGITS) && is_digits(fraction, MAX_DECIMAL_PLACES) {
        return Ok(());
    }
    Err(garde::Error::new(
        "must be a decimal such as \"72000.00\", with at most 18 digits and four places",
    ))
}

fn currency_code(text: &str, (): &()) -> garde::Result {
    if text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return Ok(());
    }
    Err(garde::Error::new(
        "must be three capital letters, such as EUR",
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_amount_is_what_the_schemas_pattern_allows() {
        for amount in ["0", "72000.00", "123456789012345678.1234"] {
            assert!(super::decimal(amount, &()).is_ok(), "{amount}");
        }
        for amount in [
            "",
            "1.",
            ".5",
            "-1",
            "1e3",
            "1.2.3",
            "1.23456",
            "1234567890123456789",
        ] {
            assert!(super::decimal(amount, &()).is_err(), "{amount}");
        }
    }
}
