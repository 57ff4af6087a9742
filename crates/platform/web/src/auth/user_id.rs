//! The id under which a caller appears in histories and events.

use serde_json::Value;
use sha2::{Digest, Sha256};

const MAX_BYTES: usize = 255;
const DIGEST_BYTES: usize = 16;

pub(super) fn is_storable(id: &str) -> bool {
    (1..=MAX_BYTES).contains(&id.len()) && !id.contains('\0')
}

/// The token's `sub`, unless that holds an email address: a user id goes into every event, and no
/// erasure reaches it.
pub(super) fn from_subject(subject: &str, claims: &Value) -> String {
    if !subject.contains('@') {
        return subject.to_owned();
    }

    // Okta's access tokens have its own id for the user in `uid`, beside the client's in `cid`.
    // Elsewhere, `uid` is often a login name.
    if let Some(uid) = claims["uid"].as_str()
        && claims["cid"].is_string()
        && is_opaque(uid)
    {
        return uid.to_owned();
    }

    pseudonym(claims["iss"].as_str().unwrap_or_default(), subject)
}

fn is_opaque(id: &str) -> bool {
    is_storable(id) && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// It takes no key, because every service must give the same one, for as long as histories are
/// kept.
fn pseudonym(issuer: &str, subject: &str) -> String {
    let digest = Sha256::digest(format!("{issuer} {subject}"));
    let digits: Vec<_> = digest[..DIGEST_BYTES]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("user-{}", digits.concat())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_pseudonym_is_what_the_manuals_command_prints() {
        let user_id =
            super::from_subject("lin@example.com", &json!({"iss": "https://id.example.com"}));
        assert_eq!(user_id, "user-45be4fe3605b08751b88ddf06e148cd9");
    }
}
