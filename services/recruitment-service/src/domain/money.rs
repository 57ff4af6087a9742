//! An amount of money, which is text so that no digit is lost.

use garde::Validate;
use rust_decimal::Decimal;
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
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let amount =
        Decimal::from_str_exact(text).ok().filter(|amount| amount.scale() <= 4 && text.split('.').all(is_digits));
    amount
        .map(drop)
        .ok_or_else(|| garde::Error::new("must be a decimal such as \"72000.00\", with at most four places"))
}

fn currency_code(text: &str, (): &()) -> garde::Result {
    let is_code = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    is_code.then_some(()).ok_or_else(|| garde::Error::new("must be three capital letters, such as EUR"))
}
