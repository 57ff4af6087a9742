//! The keys by which an erased person is recognised.

use std::collections::HashSet;

use unit_of_work::text;

use crate::employees::model::Employee;

/// A number or an address, in the form that is digested. Stored digests depend on that form, so it
/// must not change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PersonalKey(String);

impl PersonalKey {
    /// Leading zeros do not count, since a spreadsheet drops them.
    pub fn number(number: &str) -> Self {
        let key = text::key(number);
        let is_numeric = key.bytes().all(|byte| byte.is_ascii_digit());
        let significant = if is_numeric {
            key.trim_start_matches('0')
        } else {
            &key
        };
        Self(format!("number:{significant}"))
    }

    /// A file may have a work address as a personal one, so the two are not told apart.
    pub fn address(address: &str) -> Self {
        Self(format!("email:{}", text::key(address)))
    }

    pub fn all_of(employee: &Employee) -> HashSet<Self> {
        let mut keys = HashSet::from([Self::number(&employee.employee_number)]);
        keys.extend(employee.email.as_deref().map(Self::address));
        keys.extend(employee.personal_email.as_deref().map(Self::address));
        keys
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
