//! libpq's connection parameters. One that asks for safety is honoured, or refused by name.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, bail, ensure};

pub(super) type Parameters = BTreeMap<String, String>;

/// The driver acts on these itself, or `url.rs` does.
const HONOURED: &[&str] = &[
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    "connect_timeout",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "statement-cache-capacity",
];

/// The driver lacks these. Each has its environment variable, and the values that ask for no more
/// than the driver does.
const LACKING: &[(&str, &str, &[&str])] = &[
    (
        "channel_binding",
        "PGCHANNELBINDING",
        &["disable", "prefer"],
    ),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("service", "PGSERVICE", &[]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcompression", "PGSSLCOMPRESSION", &["0", "1"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    (
        "sslnegotiation",
        "PGSSLNEGOTIATION",
        &["postgres", "direct"],
    ),
    ("sslsni", "PGSSLSNI", &["1"]),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        &["tlsv1", "tlsv1.1", "tlsv1.2"],
    ),
    (
        "ssl_max_protocol_version",
        "PGSSLMAXPROTOCOLVERSION",
        &["tlsv1.3"],
    ),
    (
        "target_session_attrs",
        "PGTARGETSESSIONATTRS",
        &["any", "read-write", "primary", "prefer-standby"],
    ),
];

/// `url.rs` needs these itself. The driver reads the other variables.
const FROM_THE_ENVIRONMENT: [(&str, &str); 4] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
];

pub(super) const NO_FILE: &str = "/dev/null";
const SSL_MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];
/// An unknown parameter with one of these in its name, or a mode of TLS as its value, was meant to
/// make the connection safer.
const WORDS_OF_SAFETY: [&str; 9] = [
    "ssl", "tls", "cert", "auth", "binding", "gssenc", "crypt", "verify", "require",
];

/// The driver takes a certificate's or a key's own text in place of a file's name.
pub(super) fn is_pem(value: &str) -> bool {
    value.trim_start().starts_with("-----BEGIN")
}

/// The driver's own spellings.
pub(super) fn usual_name(name: String) -> String {
    match name.as_str() {
        "ssl-mode" | "ssl-root-cert" | "ssl-cert" | "ssl-key" => name.replace('-', ""),
        "ssl-ca" => "sslrootcert".into(),
        _ => name,
    }
}

/// Leaves only what the driver honours, and gives the names of the harmless rest.
pub(super) fn settle(
    given: &mut Parameters,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Vec<String>> {
    let environment = |name: &str| environment(name).filter(|value| !value.is_empty());
    for (name, variable, harmless) in LACKING {
        let (source, value) = given
            .remove(*name)
            .map_or((variable, environment(variable)), |value| {
                (name, Some(value))
            });
        if value.is_some_and(|value| {
            !value.is_empty() && !harmless.contains(&value.to_ascii_lowercase().as_str())
        }) {
            let allowed = if harmless.is_empty() {
                String::new()
            } else {
                format!(", or make it {}", harmless.join(" or "))
            };
            bail!("`{source}` cannot be honoured by this program's driver; take it out{allowed}");
        }
    }
    settle_tls(given, &environment)?;
    for (name, variable) in FROM_THE_ENVIRONMENT {
        if let Some(value) = environment(variable) {
            given.entry(name.into()).or_insert(value);
        }
    }
    if let Some(name) = given.remove("fallback_application_name") {
        given.entry("application_name".into()).or_insert(name);
    }
    let is_unknown = |name: &String, _: &mut String| {
        !HONOURED.contains(&name.as_str()) && !name.starts_with("options[")
    };
    let unknown: Vec<_> = given.extract_if(.., is_unknown).collect();
    for (name, value) in &unknown {
        let words = name.to_ascii_lowercase();
        let value = value.to_ascii_lowercase();
        ensure!(
            !WORDS_OF_SAFETY.iter().any(|word| words.contains(word))
                && !SSL_MODES[3..].contains(&value.as_str()),
            "`{name}` is not a parameter that this program knows"
        );
    }
    Ok(unknown.into_iter().map(|(name, _)| name).collect())
}

fn settle_tls(given: &mut Parameters, environment: &impl Fn(&str) -> Option<String>) -> Result<()> {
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
    let (source, mode) = given
        .remove("sslmode")
        .map_or(("PGSSLMODE", environment("PGSSLMODE")), |mode| {
            ("sslmode", Some(mode))
        });
    let mode = mode.map(|mode| mode.to_ascii_lowercase());
    ensure!(
        mode.as_deref().is_none_or(|mode| SSL_MODES.contains(&mode)),
        "`{source}` must be one of {}",
        SSL_MODES.join(", ")
    );
    let is_weak = |mode: &String| SSL_MODES[..3].contains(&mode.as_str());
    let mode = if is_switched_on && mode.as_ref().is_none_or(is_weak) {
        Some("require".to_owned())
    } else {
        mode
    };

    let at_home = || {
        environment("HOME")
            .map(|home| format!("{home}/.postgresql/root.crt"))
            .filter(|file| Path::new(file).exists())
    };
    let named_roots = given
        .remove("sslrootcert")
        .filter(|roots| !roots.is_empty());
    let named_roots = named_roots.or_else(|| environment("PGSSLROOTCERT"));
    let mode = match named_roots.clone().or_else(at_home) {
        Some(roots) if roots == "system" => {
            ensure!(
                mode.is_none_or(|mode| mode == "verify-full"),
                "`sslrootcert=system` needs `sslmode=verify-full`"
            );
            // The driver always trusts the system's roots. An empty file keeps it from reading
            // PGSSLROOTCERT as a path.
            given.insert("sslrootcert".into(), NO_FILE.into());
            Some("verify-full".to_owned())
        }
        Some(roots) if mode.as_ref().is_some_and(|mode| !is_weak(mode)) => {
            ensure!(
                is_pem(&roots) || Path::new(&roots).is_file(),
                "`sslrootcert` names no file: {roots}"
            );
            given.insert("sslrootcert".into(), roots);
            mode.map(|mode| {
                if mode == "require" {
                    "verify-ca".to_owned()
                } else {
                    mode
                }
            })
        }
        _ => {
            ensure!(
                named_roots.is_none() || mode.as_deref() == Some("disable"),
                "`sslrootcert` or PGSSLROOTCERT checks nothing unless `sslmode` is require, verify-ca or verify-full"
            );
            // Anyone can get a certificate for some name from one of the system's authorities.
            ensure!(
                mode.as_deref() != Some("verify-ca"),
                "`sslmode=verify-ca` needs `sslrootcert`; to trust the system's authorities, use `sslmode=verify-full`"
            );
            mode
        }
    };
    given.extend(mode.map(|mode| ("sslmode".to_owned(), mode)));
    Ok(())
}
