//! Works out `sslmode` and `sslrootcert` from all the ways in which libpq lets them be given.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::given::{Environment, Parameters};

/// As `sslrootcert`, it names no authority beyond the system's.
pub(super) const NO_FILE: &str = "/dev/null";

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl SslMode {
    const ALL: [Self; 6] = [
        Self::Disable,
        Self::Allow,
        Self::Prefer,
        Self::Require,
        Self::VerifyCa,
        Self::VerifyFull,
    ];

    fn parse(text: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|mode| mode.as_str().eq_ignore_ascii_case(text))
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Disable => "disable",
            Self::Allow => "allow",
            Self::Prefer => "prefer",
            Self::Require => "require",
            Self::VerifyCa => "verify-ca",
            Self::VerifyFull => "verify-full",
        }
    }

    fn requires_tls(self) -> bool {
        self >= Self::Require
    }
}

/// Whether this is a value of `sslmode` that allows no connection without TLS.
pub(super) fn requires_tls(value: &str) -> bool {
    SslMode::parse(value).is_some_and(SslMode::requires_tls)
}

/// The driver takes a certificate's or a key's own text in place of a file's name.
pub(super) fn is_pem(value: &str) -> bool {
    value.trim_start().starts_with("-----BEGIN")
}

/// Leaves `sslmode` and `sslrootcert` as the driver must have them, or refuses a combination that
/// would check less than it seems to.
pub(super) fn resolve(given: &mut Parameters, environment: Environment<'_>) -> Result<()> {
    let requested = take_mode(given, environment)?;
    if let Some(mode) = resolve_roots(given, environment, requested)? {
        given.insert("sslmode".into(), mode.as_str().into());
    }
    Ok(())
}

/// Reads `sslmode`, and the older switches `ssl` and `requiressl`, which raise it to `require`.
fn take_mode(given: &mut Parameters, environment: Environment<'_>) -> Result<Option<SslMode>> {
    let switches = [
        given.remove("ssl"),
        given
            .remove("requiressl")
            .or_else(|| environment("PGREQUIRESSL")),
    ];
    let is_switched_on = switches
        .iter()
        .flatten()
        .any(|value| !["0", "false"].contains(&value.as_str()));

    let mode = if let Some(text) = given.remove("sslmode") {
        Some(parse_mode("sslmode", &text)?)
    } else if let Some(text) = environment("PGSSLMODE") {
        Some(parse_mode("PGSSLMODE", &text)?)
    } else {
        None
    };

    if is_switched_on && !mode.is_some_and(SslMode::requires_tls) {
        return Ok(Some(SslMode::Require));
    }
    Ok(mode)
}

fn parse_mode(source: &str, text: &str) -> Result<SslMode> {
    let Some(mode) = SslMode::parse(text) else {
        let modes = SslMode::ALL.map(SslMode::as_str).join(", ");
        bail!("`{source}` must be one of {modes}");
    };
    Ok(mode)
}

/// Sets `sslrootcert` if it is to be used, and returns the mode that goes with it.
fn resolve_roots(
    given: &mut Parameters,
    environment: Environment<'_>,
    mode: Option<SslMode>,
) -> Result<Option<SslMode>> {
    let named_roots = match given.remove("sslrootcert") {
        Some(roots) if !roots.is_empty() => Some(roots),
        _ => environment("PGSSLROOTCERT"),
    };
    let roots = named_roots
        .clone()
        .or_else(|| roots_in_home_folder(environment));

    if roots.as_deref() == Some("system") {
        ensure!(
            matches!(mode, None | Some(SslMode::VerifyFull)),
            "`sslrootcert=system` needs `sslmode=verify-full`"
        );
        // The driver always trusts the system's roots. An empty file keeps it from reading
        // PGSSLROOTCERT as a path.
        given.insert("sslrootcert".into(), NO_FILE.into());
        return Ok(Some(SslMode::VerifyFull));
    }

    if let Some(roots) = roots
        && mode.is_some_and(SslMode::requires_tls)
    {
        ensure!(
            is_pem(&roots) || Path::new(&roots).is_file(),
            "`sslrootcert` names no file: {roots}"
        );
        given.insert("sslrootcert".into(), roots);

        // As in libpq, `require` checks the certificate once there are roots to check it with.
        return Ok(match mode {
            Some(SslMode::Require) => Some(SslMode::VerifyCa),
            stronger => stronger,
        });
    }

    ensure!(
        named_roots.is_none() || mode == Some(SslMode::Disable),
        "`sslrootcert` or PGSSLROOTCERT checks nothing \
         unless `sslmode` is require, verify-ca or verify-full"
    );
    // Anyone can get a certificate for some name from one of the system's authorities.
    ensure!(
        mode != Some(SslMode::VerifyCa),
        "`sslmode=verify-ca` needs `sslrootcert`; \
         to trust the system's authorities, use `sslmode=verify-full`"
    );
    Ok(mode)
}

/// The file that libpq reads where no roots are named.
fn roots_in_home_folder(environment: Environment<'_>) -> Option<String> {
    let file = format!("{}/.postgresql/root.crt", environment("HOME")?);
    Path::new(&file).exists().then_some(file)
}
