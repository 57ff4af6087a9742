//! libpq's connection parameters, of which sqlx knows only some.
//!
//! sqlx passes over a parameter that it does not know. For one that asks for safety, that would
//! give a weaker connection than the operator meant. So each such parameter is honoured, or else
//! refused by name. The harmless rest is ignored, with a warning.

use anyhow::{Result, bail, ensure};

use super::{
    given::{Environment, Parameters},
    tls_parameters,
};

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

/// A parameter that the driver lacks.
struct Unsupported {
    name: &'static str,
    variable: &'static str,

    /// The values that ask for no more than the driver does anyway.
    harmless: &'static [&'static str],
}

const UNSUPPORTED: &[Unsupported] = &[
    Unsupported {
        name: "channel_binding",
        variable: "PGCHANNELBINDING",
        harmless: &["disable", "prefer"],
    },
    Unsupported {
        name: "gssencmode",
        variable: "PGGSSENCMODE",
        harmless: &["disable", "prefer"],
    },
    Unsupported {
        name: "require_auth",
        variable: "PGREQUIREAUTH",
        harmless: &[],
    },
    Unsupported {
        name: "requirepeer",
        variable: "PGREQUIREPEER",
        harmless: &[],
    },
    Unsupported {
        name: "service",
        variable: "PGSERVICE",
        harmless: &[],
    },
    Unsupported {
        name: "sslcertmode",
        variable: "PGSSLCERTMODE",
        harmless: &["allow"],
    },
    Unsupported {
        name: "sslcompression",
        variable: "PGSSLCOMPRESSION",
        harmless: &["0", "1"],
    },
    Unsupported {
        name: "sslcrl",
        variable: "PGSSLCRL",
        harmless: &[],
    },
    Unsupported {
        name: "sslcrldir",
        variable: "PGSSLCRLDIR",
        harmless: &[],
    },
    Unsupported {
        name: "sslnegotiation",
        variable: "PGSSLNEGOTIATION",
        harmless: &["postgres", "direct"],
    },
    Unsupported {
        name: "sslsni",
        variable: "PGSSLSNI",
        harmless: &["1"],
    },
    Unsupported {
        name: "ssl_min_protocol_version",
        variable: "PGSSLMINPROTOCOLVERSION",
        harmless: &["tlsv1", "tlsv1.1", "tlsv1.2"],
    },
    Unsupported {
        name: "ssl_max_protocol_version",
        variable: "PGSSLMAXPROTOCOLVERSION",
        harmless: &["tlsv1.3"],
    },
    Unsupported {
        name: "target_session_attrs",
        variable: "PGTARGETSESSIONATTRS",
        harmless: &["any", "read-write", "primary", "prefer-standby"],
    },
];

/// `url.rs` needs these itself. The driver reads the other variables.
const FROM_THE_ENVIRONMENT: [(&str, &str); 4] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
];

/// An unknown parameter with one of these in its name was meant to make the connection safer.
const SAFETY_WORDS: [&str; 9] = [
    "ssl", "tls", "cert", "auth", "binding", "gssenc", "crypt", "verify", "require",
];

/// Turns the driver's own spellings into libpq's.
pub(super) fn canonical_name(name: String) -> String {
    match name.as_str() {
        "ssl-mode" | "ssl-root-cert" | "ssl-cert" | "ssl-key" => name.replace('-', ""),
        "ssl-ca" => "sslrootcert".into(),
        _ => name,
    }
}

/// Leaves only what the driver honours, and returns the names of the harmless rest.
pub(super) fn resolve(given: &mut Parameters, environment: Environment<'_>) -> Result<Vec<String>> {
    for parameter in UNSUPPORTED {
        parameter.remove_from(given, environment)?;
    }
    tls_parameters::resolve(given, environment)?;

    for (name, variable) in FROM_THE_ENVIRONMENT {
        if let Some(value) = environment(variable) {
            given.entry(name.into()).or_insert(value);
        }
    }
    if let Some(name) = given.remove("fallback_application_name") {
        given.entry("application_name".into()).or_insert(name);
    }

    let mut ignored = Vec::new();
    for (name, value) in given.extract_if(.., |name, _| !is_honoured(name)) {
        ensure!(
            !asks_for_safety(&name, &value),
            "`{name}` is not a parameter that this program knows"
        );
        ignored.push(name);
    }
    Ok(ignored)
}

impl Unsupported {
    /// Fails if the parameter, or else its variable, asks for something that the driver cannot do.
    fn remove_from(&self, given: &mut Parameters, environment: Environment<'_>) -> Result<()> {
        let source = if given.contains_key(self.name) {
            self.name
        } else {
            self.variable
        };
        let value = given
            .remove(self.name)
            .or_else(|| environment(self.variable));
        let value = value.unwrap_or_default().to_ascii_lowercase();
        if value.is_empty() || self.harmless.contains(&value.as_str()) {
            return Ok(());
        }

        let alternative = match self.harmless {
            [] => String::new(),
            harmless => format!(", or make it {}", harmless.join(" or ")),
        };
        bail!("`{source}` cannot be honoured by this program's driver; take it out{alternative}")
    }
}

fn is_honoured(name: &str) -> bool {
    HONOURED.contains(&name) || name.starts_with("options[")
}

/// The value counts too, for a mistyped name such as `slmode=verify-full`.
fn asks_for_safety(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SAFETY_WORDS.iter().any(|word| name.contains(word)) || tls_parameters::requires_tls(value)
}
