//! An amount of money, which is text so that no digit is lost.

use garde::Validate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Money {
    #[garde(custom(decimal))]
    #[schema(pattern = r"^[0-9]{1,18}(\.[0-9]{1,4})?$", example = "72000.00")]
    amount: String,
    /// An ISO 4217 code.
    #[garde(custom(currency_code))]
    #[schema(pattern = "^[A-Z]{3}$", example = "EUR")]
    currency: String,
}

fn decimal(text: &str, (): &()) -> garde::Result {
    let is_digits = |part: &str, most: usize| {
        (1..=most).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let message = "must be a decimal such as \"72000.00\", with at most 18 digits and four places";
    (is_digits(whole, 18) && is_digits(fraction, 4))
        .then_some(())
        .ok_or_else(|| garde::Error::new(message))
}

fn currency_code(text: &str, (): &()) -> garde::Result {
    let is_code = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    is_code
        .then_some(())
        .ok_or_else(|| garde::Error::new("must be three capital letters, such as EUR"))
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
