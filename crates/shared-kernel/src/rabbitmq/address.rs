//! Reading the broker's URLs. No error here quotes one, since it may hold a password.

use std::time::Duration;

use lapin::uri::{AMQPScheme, AMQPUri};

use crate::error::Error;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A dead peer is noticed after two of these.
const HEARTBEAT_SECONDS: u16 = 5;

/// Each of these parameters asks for TLS or its usual checks, which `amqps://` gives.
const TLS_SWITCHES: [&str; 4] = ["verify", "ssl", "tls", "sslmode"];
const OFF_VALUES: [&str; 4] = ["false", "0", "verify_none", "disable"];
const AUTHORITY_PARAMETERS: [&str; 5] = ["ca", "cafile", "ca_file", "capath", "ca_path"];
/// Any other parameter with one of these in its name was meant to make the connection safer.
const SECURITY_WORDS: [&str; 10] = [
    "ssl",
    "tls",
    "cert",
    "key",
    "verif",
    "peer",
    "server_name",
    "sni",
    "crl",
    "trust",
];

/// Splits at each comma before `amqp://` or `amqps://`, so that a password may hold commas.
pub(super) fn parse_all(urls: &str) -> Result<Vec<AMQPUri>, Error> {
    let mut uris = Vec::new();
    let mut start = 0;
    for (comma, _) in urls.match_indices(',') {
        if starts_with_url(&urls[comma + 1..]) {
            uris.push(parse(&urls[start..comma])?);
            start = comma + 1;
        }
    }
    uris.push(parse(&urls[start..])?);
    Ok(uris)
}

fn starts_with_url(text: &str) -> bool {
    let Some((scheme, _)) = text.trim_start().split_once("://") else {
        return false;
    };
    scheme.eq_ignore_ascii_case("amqp") || scheme.eq_ignore_ascii_case("amqps")
}

fn parse(url: &str) -> Result<AMQPUri, Error> {
    // A second URL would pass for the virtual host, which the broker's errors quote.
    if url.matches("://").count() != 1 {
        return Err(malformed());
    }
    let mut uri: AMQPUri = url.parse().map_err(|_| malformed())?;
    check_parameters(url, &uri.scheme)?;

    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
    uri.query
        .connection_timeout
        .get_or_insert(CONNECT_TIMEOUT.as_secs() * 1000);
    Ok(uri)
}

/// Refuses a parameter that asks for security which the driver would not give, since the driver
/// ignores it in silence.
fn check_parameters(url: &str, scheme: &AMQPScheme) -> Result<(), Error> {
    let Some((_, query)) = url.split_once('?') else {
        return Ok(());
    };
    let query = query.trim().to_ascii_lowercase();
    let parameters = query
        .split('&')
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")));

    // With an unescaped `?` in it, a part of the password would pass for a parameter's name.
    if parameters.clone().any(|(name, _)| name.contains('@')) {
        return Err(malformed());
    }
    for (name, value) in parameters {
        if asks_for_more_security(name, value, scheme) {
            return Err(Error::Invalid(format!(
                "`{name}` cannot be honoured: TLS comes with amqps://, which checks the broker \
                 against the system's certificates"
            )));
        }
    }
    Ok(())
}

fn asks_for_more_security(name: &str, value: &str, scheme: &AMQPScheme) -> bool {
    if TLS_SWITCHES.contains(&name) {
        return *scheme != AMQPScheme::AMQPS && !OFF_VALUES.contains(&value);
    }
    AUTHORITY_PARAMETERS.contains(&name) || SECURITY_WORDS.iter().any(|word| name.contains(word))
}

fn malformed() -> Error {
    let message = "expected amqp://user:password@host:port/vhost, with commas between several";
    Error::Invalid(message.into())
}

#[cfg(test)]
mod tests {
    use super::parse_all;

    #[test]
    fn several_urls_are_split_only_where_one_begins() {
        let uris = parse_all("amqp://u:a,b@one/%2f?heartbeat=9, AMQPS://u:c@two:1/hr,amqp://three")
            .unwrap();
        let seen: Vec<_> = uris
            .iter()
            .map(|uri| (&*uri.authority.host, &*uri.vhost))
            .collect();
        assert_eq!(seen, [("one", "/"), ("two", "hr"), ("three", "/")]);
        assert_eq!(uris[0].authority.userinfo.password, "a,b");
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_without_its_password() {
        for (urls, named) in [
            ("amqp://one/%2f;amqp://u:hunter2@two", "commas"),
            ("amqp://one/%2f amqp://u:hunter2@two", "commas"),
            ("amqp://one/%2f,http://u:hunter2@two", "commas"),
            ("amqp://u:hunter2@one?verify=verify_peer", "verify"),
            ("amqps://u:hunter2@one?cacertfile=ca.pem", "cacertfile"),
            ("amqps://u:hunter2@one?sslrootcert=ca.pem", "sslrootcert"),
            (
                "amqps://u:hunter2@one?ssl_options.cacertfile=ca.pem",
                "ssl_options",
            ),
            ("amqps://u:hunter2@one?heartbeat=5&caFile=ca.pem", "cafile"),
            (
                "amqps://u:hunter2@one?server_name_indication=other",
                "server_name_indication",
            ),
            ("amqp://u:hunter2@one?useSSL=true", "usessl"),
            ("amqp://u:hunter2@one?ssl", "ssl"),
        ] {
            let error = parse_all(urls).unwrap_err().to_string();
            assert!(
                error.contains(named) && !error.contains("hunter2"),
                "{error}"
            );
        }

        let error = parse_all("amqp://u:1?ssl_hunter2@one").unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
        parse_all("amqps://one?verify=verify_peer").unwrap();
    }
}
