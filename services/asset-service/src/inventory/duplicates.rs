//! Warning of an asset or a category that is likely stored already.

use api_types::common::Warning;
use sheet::is_placeholder;
use unit_of_work::{Result, TenantScope};

use super::queries::duplicates::{assets_with_serial, other_spelling};

/// The warnings for a new asset or request with this serial number and this category.
pub async fn warnings_for(
    scope: &impl TenantScope,
    serial: Option<&str>,
    category: Option<&str>,
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();

    if let Some(serial) = serial
        && !is_placeholder(serial.trim_start_matches('0'))
    {
        for id in assets_with_serial(scope, serial).await? {
            warnings.push(Warning::possible_duplicate(id, "serial"));
        }
    }

    if let Some(category) = category
        && let Some(in_use) = other_spelling(scope, category).await?
    {
        let warning = Warning::possible_duplicate(in_use.id, "category");
        warnings.push(warning.suggesting(in_use.category));
    }
    Ok(warnings)
}
