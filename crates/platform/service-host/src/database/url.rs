//! Reads `DATABASE_URL` as libpq does. The driver knows one host, and passes over what it does not
//! know.
//!
//! No message here quotes the URL, which may hold a password.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use url::Url;

use super::{
    authority::Authority,
    parameters::{self, Parameters},
};

const EXPECTED: &str = "expected postgres://user:password@host:port/database";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Address {
    /// One for each host, in order.
    pub hosts: Vec<PgConnectOptions>,
    /// Each one's `hostaddr`, or empty.
    pub numeric: Vec<String>,
    /// Present if `sslrootcert` names the only authorities to trust.
    pub authority: Option<Authority>,
    pub connect_timeout: Duration,
    /// The names of parameters that have no effect here.
    pub ignored: Vec<String>,
}

fn decoded(text: &str) -> Result<String> {
    Ok(percent_decode_str(text)
        .decode_utf8()
        .ok()
        .context(EXPECTED)?
        .into_owned())
}

pub(super) fn parse(url: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Address> {
    let mut given = split(url)?;
    let ignored = parameters::settle(&mut given, &environment)?;
    let connect_timeout = match given
        .remove("connect_timeout")
        .map(|seconds| seconds.trim().parse::<i32>())
    {
        Some(Ok(seconds @ 1..)) => Duration::from_secs(seconds.unsigned_abs().into()),
        Some(Err(_)) => bail!("`connect_timeout` must be a number of seconds"),
        _ => CONNECT_TIMEOUT,
    };
    let lists = ["host", "hostaddr", "port"].map(|name| {
        let values = given
            .remove(name)
            .map(|list| list.split(',').map(String::from).collect::<Vec<_>>());
        (name, values.unwrap_or_default())
    });
    let count = lists[0].1.len().max(lists[1].1.len()).max(1);
    for (name, values) in &lists {
        let fits = [0, count].contains(&values.len()) || (*name == "port" && values.len() == 1);
        ensure!(
            fits,
            "there are {} of `{name}` for {count} hosts",
            values.len()
        );
    }
    let host = |place: usize| {
        let own = lists.iter().filter_map(|(name, values)| {
            Some((*name, values.get(place).or(values.first())?.as_str()))
        });
        let mut own: BTreeMap<_, _> = own.filter(|(_, value)| !value.is_empty()).collect();
        if let Some(address) = own.get("hostaddr").copied() {
            own.entry("host").or_insert(address);
        }
        let pairs = given
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain(own);
        let options = PgConnectOptions::from_url(&Url::parse_with_params("postgres://", pairs)?);
        // A pooler refuses start-up parameters that it does not know.
        Ok(options
            .ok()
            .context(EXPECTED)?
            .extra_float_digits(None)
            .disable_statement_logging())
    };
    let hosts = (0..count).map(host).collect::<Result<_>>()?;
    let numeric = lists[1].1.clone();
    let roots = given
        .remove("sslrootcert")
        .filter(|file| file != parameters::NO_FILE);
    let setting = |name: &str, variable: &str| {
        given
            .get(name)
            .cloned()
            .or_else(|| environment(variable))
            .filter(|value| !value.is_empty())
    };
    let authority = roots.map(|roots| Authority {
        roots,
        checks_name: given
            .get("sslmode")
            .is_some_and(|mode| mode == "verify-full"),
        client_certificate: setting("sslcert", "PGSSLCERT"),
        client_key: setting("sslkey", "PGSSLKEY"),
    });
    Ok(Address {
        hosts,
        numeric,
        authority,
        connect_timeout,
        ignored,
    })
}

/// Turns every part of the URL into the parameter that it stands for.
fn split(url: &str) -> Result<Parameters> {
    let (_, rest) = url
        .trim()
        .split_once("://")
        .filter(|(scheme, _)| scheme.starts_with("postgres"))
        .context(EXPECTED)?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, places) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) = places
        .split(',')
        .map(|place| {
            match place
                .strip_prefix('[')
                .and_then(|place| place.split_once(']'))
            {
                Some((address, port)) => (address, port.trim_start_matches(':')),
                None => place.split_once(':').unwrap_or((place, "")),
            }
        })
        .unzip();
    // With an unescaped `/` or `?` in it, a password would pass for a port, a database or a
    // parameter's name.
    ensure!(
        ports
            .iter()
            .all(|port| port.is_empty() || port.parse::<u16>().is_ok()),
        "{EXPECTED}"
    );

    let mut given = Parameters::new();
    let hosts = hosts.join(",");
    let ports = ports.join(",");
    for (name, value) in [
        ("user", user),
        ("password", password),
        ("dbname", database),
        ("host", &hosts),
        ("port", &ports),
    ] {
        if !value.trim_matches(',').is_empty() || (name == "password" && !value.is_empty()) {
            given.insert(name.to_owned(), decoded(value)?);
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let name = parameters::usual_name(decoded(name)?);
        // libpq has no escape for a space but %20. Options need spaces, and form encoders write
        // them so.
        let value = decoded(&if name.starts_with("options") {
            value.replace('+', " ")
        } else {
            value.to_owned()
        })?;
        match given.get_mut(&name) {
            Some(earlier) if name == "options" => *earlier = format!("{earlier} {value}"),
            _ => drop(given.insert(name, value)),
        }
    }
    Ok(given)
}

#[cfg(test)]
mod tests {
    use sqlx::postgres::PgSslMode;

    use super::*;

    const A_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");

    fn hosts(url: &str) -> Vec<PgConnectOptions> {
        parse(url, |_| None).unwrap().hosts
    }

    #[test]
    fn hosts_are_read_in_each_of_libpqs_spellings() {
        let place = |host: &PgConnectOptions| {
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
                hosts.iter().map(place).collect::<Vec<_>>().join(" "),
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
    fn or_else_refused_by_name() {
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
        assert!(
            !parse("postgres://u:hunter2?ssl@a/db", |_| None)
                .err()
                .unwrap()
                .to_string()
                .contains("hunter2")
        );
    }
}
