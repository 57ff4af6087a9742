//! Reads `DATABASE_URL` as libpq does. The driver knows one host, and passes over what it does not
//! know.
//!
//! No message here quotes the URL, which may hold a password.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use url::Url;

use super::{
    authority::Authority,
    given::{Environment, Parameters},
    parameters,
    tls_parameters::NO_FILE,
};

const EXPECTED: &str = "expected postgres://user:password@host:port/database";
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct DatabaseUrl {
    /// In the URL's order. There is at least one.
    pub hosts: Vec<ListedHost>,

    /// Present if `sslrootcert` names the only authorities to trust.
    pub authority: Option<Authority>,

    pub connect_timeout: Duration,

    /// The names of parameters that have no effect here.
    pub ignored: Vec<String>,
}

pub(super) struct ListedHost {
    pub options: PgConnectOptions,

    /// The numeric address to connect to, in place of looking the name up.
    pub hostaddr: Option<String>,
}

pub(super) fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<DatabaseUrl> {
    let environment = |name: &str| variable(name).filter(|value| !value.is_empty());

    let mut given = to_parameters(url)?;
    let ignored = parameters::resolve(&mut given, &environment)?;
    let connect_timeout = take_connect_timeout(&mut given)?;
    let lists = HostLists::take_from(&mut given)?;
    let hosts = (0..lists.len()).map(|index| lists.host(index, &given));

    Ok(DatabaseUrl {
        hosts: hosts.collect::<Result<_>>()?,
        authority: authority(&given, &environment),
        connect_timeout,
        ignored,
    })
}

fn take_connect_timeout(given: &mut Parameters) -> Result<Duration> {
    let Some(text) = given.remove("connect_timeout") else {
        return Ok(DEFAULT_CONNECT_TIMEOUT);
    };
    match text.trim().parse::<i32>() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds.unsigned_abs().into())),
        // To libpq this means no timeout, but one silent host would then hide the others.
        Ok(_) => Ok(DEFAULT_CONNECT_TIMEOUT),
        Err(_) => bail!("`connect_timeout` must be a number of seconds"),
    }
}

fn authority(given: &Parameters, environment: Environment<'_>) -> Option<Authority> {
    let roots = given.get("sslrootcert").filter(|file| *file != NO_FILE)?;
    let setting = |name: &str, variable: &str| {
        let value = given.get(name).cloned().or_else(|| environment(variable));
        value.filter(|value| !value.is_empty())
    };

    Some(Authority {
        roots: roots.clone(),
        checks_name: given
            .get("sslmode")
            .is_some_and(|mode| mode == "verify-full"),
        client_certificate: setting("sslcert", "PGSSLCERT"),
        client_key: setting("sslkey", "PGSSLKEY"),
    })
}

/// The parameters that have one entry for each host. A list may also be left out, and one port may
/// serve all hosts.
struct HostLists {
    names: Vec<String>,
    addresses: Vec<String>,
    ports: Vec<String>,
}

impl HostLists {
    fn take_from(given: &mut Parameters) -> Result<Self> {
        let lists = Self {
            names: take_list(given, "host"),
            addresses: take_list(given, "hostaddr"),
            ports: take_list(given, "port"),
        };

        lists.check_length("host", &lists.names)?;
        lists.check_length("hostaddr", &lists.addresses)?;
        if lists.ports.len() != 1 {
            lists.check_length("port", &lists.ports)?;
        }
        Ok(lists)
    }

    /// With no list at all there is one host, the driver's default.
    fn len(&self) -> usize {
        self.names.len().max(self.addresses.len()).max(1)
    }

    fn check_length(&self, name: &str, list: &[String]) -> Result<()> {
        ensure!(
            list.is_empty() || list.len() == self.len(),
            "there are {} of `{name}` for {} hosts",
            list.len(),
            self.len()
        );
        Ok(())
    }

    /// `shared` are the parameters of all hosts.
    fn host(&self, index: usize, shared: &Parameters) -> Result<ListedHost> {
        let hostaddr = entry(&self.addresses, index);
        let own = [
            ("host", entry(&self.names, index).or(hostaddr)),
            ("hostaddr", hostaddr),
            ("port", entry(&self.ports, index)),
        ];

        let mut url = Url::parse_with_params("postgres://", shared)?;
        for (name, value) in own {
            if let Some(value) = value {
                url.query_pairs_mut().append_pair(name, value);
            }
        }

        let options = PgConnectOptions::from_url(&url)
            .ok()
            .context(EXPECTED)?
            // A pooler refuses start-up parameters that it does not know.
            .extra_float_digits(None)
            .disable_statement_logging();
        Ok(ListedHost {
            options,
            hostaddr: hostaddr.map(String::from),
        })
    }
}

fn take_list(given: &mut Parameters, name: &str) -> Vec<String> {
    match given.remove(name) {
        Some(list) => list.split(',').map(String::from).collect(),
        None => Vec::new(),
    }
}

/// One host's entry in a list. An empty entry leaves the default.
fn entry(list: &[String], index: usize) -> Option<&str> {
    let value = list.get(index).or(list.first())?;
    (!value.is_empty()).then_some(value)
}

/// Turns every part of the URL into the parameter that it stands for.
fn to_parameters(url: &str) -> Result<Parameters> {
    let rest = match url.trim().split_once("://") {
        Some((scheme, rest)) if scheme.starts_with("postgres") => rest,
        _ => bail!(EXPECTED),
    };
    let (rest, query) = split_or_empty(rest, '?');
    let (authority, database) = split_or_empty(rest, '/');
    let (login, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = split_or_empty(login, ':');
    let (hosts, ports): (Vec<&str>, Vec<&str>) = servers.split(',').map(split_port).unzip();

    // With an unescaped `/` or `?` in it, a password would pass for a port, a database or a
    // parameter's name.
    let is_port = |port: &&str| port.is_empty() || port.parse::<u16>().is_ok();
    ensure!(ports.iter().all(is_port), EXPECTED);

    let mut given = Parameters::new();
    if !password.is_empty() {
        given.insert("password".to_owned(), percent_decoded(password)?);
    }
    let parts = [
        ("user", user),
        ("dbname", database),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
    ];
    for (name, value) in parts {
        if !value.trim_matches(',').is_empty() {
            given.insert(name.to_owned(), percent_decoded(value)?);
        }
    }

    add_query(&mut given, query)?;
    Ok(given)
}

/// A parameter replaces any earlier one of its name, except that `options` add up.
fn add_query(given: &mut Parameters, query: &str) -> Result<()> {
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, encoded) = split_or_empty(pair, '=');
        let name = parameters::canonical_name(percent_decoded(name)?);

        // libpq has no escape for a space but %20. Options need spaces, though, and form encoders
        // write them as `+`.
        let mut value = if name.starts_with("options") {
            percent_decoded(&encoded.replace('+', " "))?
        } else {
            percent_decoded(encoded)?
        };

        if name == "options"
            && let Some(earlier) = given.get(&name)
        {
            value = format!("{earlier} {value}");
        }
        given.insert(name, value);
    }
    Ok(())
}

/// Splits `host:port` or `[::1]:port`. The port may be empty.
fn split_port(server: &str) -> (&str, &str) {
    if let Some(bracketed) = server.strip_prefix('[')
        && let Some((address, port)) = bracketed.split_once(']')
    {
        return (address, port.trim_start_matches(':'));
    }
    split_or_empty(server, ':')
}

fn split_or_empty(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

fn percent_decoded(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text)
        .decode_utf8()
        .ok()
        .context(EXPECTED)?;
    Ok(decoded.into_owned())
}

#[cfg(test)]
mod tests {
    use sqlx::postgres::PgSslMode;

    use super::*;

    const A_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");

    fn hosts(url: &str) -> Vec<PgConnectOptions> {
        let hosts = parse(url, |_| None).unwrap().hosts;
        hosts.into_iter().map(|host| host.options).collect()
    }

    #[test]
    fn hosts_are_read_in_each_of_libpqs_spellings() {
        let address = |host: &PgConnectOptions| {
            format!(
                "{}:{}",
                host.get_socket()
                    .map_or(host.get_host(), |path| path.to_str().unwrap()),
                host.get_port()
            )
        };
        for (url, expected) in [
            (
                "postgres://u:p@a:1,b,[::1]:3/db?target_session_attrs=read-write",
                "a:1 b:5432 ::1:3",
            ),
            ("postgresql://u:p%40,@/db?host=a,b&port=7", "a:7 b:7"),
            ("postgres://u@/db?host=a,/run/pg&port=1,2", "a:1 /run/pg:2"),
            ("postgres://u:pw@/db?host=/socket", "/socket:5432"),
            ("postgres://u@%2Frun%2Fpg:9/db", "/run/pg:9"),
            ("postgres://a,b?port=8&user=u&dbname=db", "a:8 b:8"),
        ] {
            let hosts = hosts(url);
            assert_eq!(
                hosts.iter().map(address).collect::<Vec<_>>().join(" "),
                expected,
                "{url}"
            );
            assert!(
                hosts
                    .iter()
                    .all(|host| (host.get_username(), host.get_database()) == ("u", Some("db"))),
                "{url}"
            );
        }
        assert_eq!(
            hosts("postgres://a?options=-c+x%3D1&options=-c%20y%3D2")[0].get_options(),
            Some("-c x=1 -c y=2")
        );
    }

    #[test]
    fn what_asks_for_safety_is_honoured() {
        let mode = |query: &str| hosts(&format!("postgres://a/db?{query}"))[0].get_ssl_mode();
        assert!(matches!(mode("sslrootcert=system"), PgSslMode::VerifyFull));
        assert!(matches!(
            mode(&format!("sslmode=require&sslrootcert={A_FILE}")),
            PgSslMode::VerifyCa
        ));
        assert!(matches!(
            mode("ssl-mode=VERIFY-FULL&channel_binding=prefer&gssencmode=disable"),
            PgSslMode::VerifyFull
        ));
        assert!(matches!(mode("ssl=true"), PgSslMode::Require));
        assert!(matches!(
            mode("requiressl=1&ssl_min_protocol_version=TLSv1.2"),
            PgSslMode::Require
        ));

        let ignored = parse(
            "postgres://a/db?schema=auth&keepalives=1&sslmode=require",
            |_| None,
        )
        .unwrap()
        .ignored;
        assert_eq!(ignored, ["keepalives", "schema"]);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        for query in [
            "sslMode=verify-full",
            "ssl_mode=require",
            "slmode=verify-full",
            "sslmode=verify",
            "channel_binding=require",
            "channelBinding=require",
            "gssencmode=require",
            "require_auth=scram-sha-256",
            "sslcrl=revoked.pem",
            "ssl_min_protocol_version=TLSv1.3",
            "sslrootcert=system&sslmode=require",
            "sslrootcert=missing.pem&sslmode=verify-ca",
            "sslrootcert=authority.pem",
            "sslrootcert=authority.pem&sslmode=prefer",
            "sslmode=verify-ca",
            "target_session_attrs=standby",
            "service=production",
            "port=1,2,3",
        ] {
            let error = parse(&format!("postgres://u:hunter2@a/db?{query}"), |_| None)
                .err()
                .expect(query)
                .to_string();
            assert!(
                error.contains(query.split('=').next().unwrap()) && !error.contains("hunter2"),
                "{query}: {error}"
            );
        }

        for (variable, value) in [
            ("PGSSLMODE", "verify"),
            ("PGCHANNELBINDING", "require"),
            ("PGSSLROOTCERT", A_FILE),
        ] {
            let error = parse("postgres://a/db", |name| {
                (name == variable).then(|| value.into())
            })
            .err()
            .unwrap();
            assert!(error.to_string().contains(variable), "{error}");
        }

        let error = parse("postgres://u:hunter2?ssl@a/db", |_| None)
            .err()
            .unwrap();
        assert!(!error.to_string().contains("hunter2"));
    }
}
