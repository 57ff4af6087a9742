//! Installs the kernel's SQL functions from `sql/`, whose README has the rules for changing them.

use sqlx::{AssertSqlSafe, FromRow, PgConnection};

use super::ledger::refuse_newer;
use crate::error::Error;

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

/// A line for each version, with its number and the digest of its text.
const VERSIONS: &str = include_str!("../../sql/versions");

const NEWEST_INSTALLED: &str = "
    SELECT version AS number, digest
    FROM outbox_function_versions
    ORDER BY version DESC
    LIMIT 1";

/// One version of the text of all the functions. The default, 0, stands for none.
#[derive(Default, FromRow)]
struct Version {
    number: i32,
    digest: String,
}

impl Version {
    /// The version that this program has: the last line of [`VERSIONS`].
    fn present() -> Self {
        let Some((number, line)) = (1..).zip(VERSIONS.lines()).last() else {
            return Self::default();
        };
        let digest = line.rsplit(' ').next().unwrap_or_default().to_owned();
        Self { number, digest }
    }
}

/// Whether the database has older text. It refuses newer text, and other text under the same
/// version.
pub(super) async fn are_outdated(connection: &mut PgConnection) -> Result<bool, Error> {
    let present = Version::present();
    let installed: Version = sqlx::query_as(NEWEST_INSTALLED)
        .fetch_optional(connection)
        .await?
        .unwrap_or_default();

    let table = "outbox_function_versions";
    refuse_newer(table, installed.number.into(), present.number.into())?;
    if installed.number == present.number && installed.digest != present.digest {
        return Err(Error::Invalid(format!(
            "version {} of the kernel's SQL was installed, and has been modified since",
            present.number
        )));
    }
    Ok(installed.number < present.number)
}

/// Installs every file, if the database has older text. Call it under the migrations' lock.
pub(super) async fn install(connection: &mut PgConnection) -> Result<(), Error> {
    if !are_outdated(connection).await? {
        return Ok(());
    }

    for file in FILES {
        sqlx::raw_sql(AssertSqlSafe(file.replace("\r\n", "\n")))
            .execute(&mut *connection)
            .await?;
    }

    let present = Version::present();
    sqlx::query("INSERT INTO outbox_function_versions (version, digest) VALUES ($1, $2)")
        .bind(present.number)
        .bind(present.digest)
        .execute(connection)
        .await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use sha2::{Digest, Sha256};

    use super::{FILES, VERSIONS};

    /// The first eight bytes of the SHA-256 of all the files, in hexadecimal.
    fn present_digest() -> String {
        let hash = Sha256::digest(FILES.concat().replace('\r', ""));
        hash[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    #[test]
    fn the_last_version_is_that_of_the_present_text() {
        let lines: Vec<_> = VERSIONS.lines().collect();
        for (number, line) in (1..).zip(&lines) {
            assert!(line.starts_with(&format!("{number} ")), "{lines:?}");
        }

        let digest = present_digest();
        assert!(
            lines.last().is_some_and(|line| line.ends_with(&digest)),
            "no database would get the changed SQL; append this line to sql/versions: {} {digest}",
            lines.len() + 1
        );
    }

    #[test]
    fn every_file_is_installed() {
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/sql")).unwrap() {
            let path = entry.unwrap().path();
            let text = fs::read_to_string(&path).unwrap();

            let is_installed = FILES.contains(&text.as_str());
            let is_sql = path.extension().is_some_and(|extension| extension == "sql");
            assert_eq!(is_installed, is_sql, "{path:?}");
        }
    }
}
