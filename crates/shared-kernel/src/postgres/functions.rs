//! Installs the kernel's SQL functions from `sql/`, whose README has the rules for changing them.

use sqlx::{AssertSqlSafe, PgConnection};

use super::ledger::refuse_newer;
use crate::Error;

const FILES: &[&str] = &[
    include_str!("../../sql/lock.sql"),
    include_str!("../../sql/claim.sql"),
    include_str!("../../sql/settle.sql"),
    include_str!("../../sql/bypass.sql"),
    include_str!("../../sql/bindings.sql"),
    include_str!("../../sql/receipts.sql"),
    include_str!("../../sql/awaited.sql"),
    include_str!("../../sql/resends.sql"),
    include_str!("../../sql/inbox.sql"),
    include_str!("../../sql/repair.sql"),
    include_str!("../../sql/disagreements.sql"),
    include_str!("../../sql/retention.sql"),
    include_str!("../../sql/summary.sql"),
    include_str!("../../sql/rewinds.sql"),
    include_str!("../../sql/links.sql"),
    include_str!("../../sql/checks.sql"),
    include_str!("../../sql/answers.sql"),
    include_str!("../../sql/healing.sql"),
    include_str!("../../sql/redaction.sql"),
    include_str!("../../sql/proofs.sql"),
    include_str!("../../sql/hooks.sql"),
    include_str!("../../sql/public.sql"),
];

/// A line for each version, with the digest of its text.
const VERSIONS: &str = include_str!("../../sql/versions");

/// The version of the present text, and its digest.
fn present() -> (i32, &'static str) {
    let (version, line) = (1..).zip(VERSIONS.lines()).last().unwrap_or_default();
    (version, line.rsplit(' ').next().unwrap_or_default())
}

/// Whether the database has older text. It refuses newer text, and other text under the same
/// version.
pub(super) async fn are_outdated(connection: &mut PgConnection) -> Result<bool, Error> {
    let (version, digest) = present();
    let newest = sqlx::query_as(
        "SELECT version, digest FROM outbox_function_versions ORDER BY version DESC LIMIT 1",
    );
    let (installed, installed_digest): (i32, String) =
        newest.fetch_optional(connection).await?.unwrap_or_default();
    refuse_newer("outbox_function_versions", installed.into(), version.into())?;
    if installed == version && installed_digest != digest {
        let message = format!(
            "version {version} of the kernel's SQL was installed, and has been modified since"
        );
        return Err(Error::Invalid(message));
    }
    Ok(installed < version)
}

/// Call it under the migrations' lock.
pub(super) async fn install(connection: &mut PgConnection) -> Result<(), Error> {
    if !are_outdated(connection).await? {
        return Ok(());
    }
    for file in FILES {
        sqlx::raw_sql(AssertSqlSafe(file.replace("\r\n", "\n")))
            .execute(&mut *connection)
            .await?;
    }
    let (version, digest) = present();
    let note =
        sqlx::query("INSERT INTO outbox_function_versions (version, digest) VALUES ($1, $2)");
    note.bind(version).bind(digest).execute(connection).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::{FILES, VERSIONS};

    #[test]
    fn the_last_version_is_that_of_the_present_text() {
        let digest = Sha256::digest(FILES.concat().replace('\r', ""));
        let digest: String = digest[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let lines: Vec<_> = VERSIONS.lines().collect();
        assert!(
            lines
                .iter()
                .zip(1..)
                .all(|(line, number)| line.starts_with(&format!("{number} "))),
            "{lines:?}"
        );
        assert!(
            lines.last().is_some_and(|line| line.ends_with(&digest)),
            "no database would get the changed SQL; append this line to sql/versions: {} {digest}",
            lines.len() + 1
        );
    }

    #[test]
    fn every_file_is_installed() {
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/sql")).unwrap() {
            let path = entry.unwrap().path();
            let is_installed = FILES.contains(&std::fs::read_to_string(&path).unwrap().as_str());
            assert_eq!(
                is_installed,
                path.extension().is_some_and(|extension| extension == "sql"),
                "{path:?}"
            );
        }
    }
}
