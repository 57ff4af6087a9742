//! Reading the broker's URLs. No error here quotes one, since it may hold a password.

use lapin::uri::{AMQPScheme, AMQPUri};

use super::CONNECT_TIMEOUT;
use crate::Error;

/// A dead peer is noticed after two of these.
const HEARTBEAT_SECONDS: u16 = 5;
/// Each asks for TLS or its usual checks, which `amqps://` gives.
const TLS_SWITCHES: [&str; 4] = ["verify", "ssl", "tls", "sslmode"];
const SWITCHED_OFF: [&str; 4] = ["false", "0", "verify_none", "disable"];
/// Any other parameter with one of these in its name was meant to make the connection safer, and
/// the driver ignores it.
const WORDS_OF_SAFETY: [&str; 10] = [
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
    let starts_a_url = |text: &str| {
        let scheme = text
            .trim_start()
            .split_once("://")
            .map_or("", |(scheme, _)| scheme);
        scheme.eq_ignore_ascii_case("amqp") || scheme.eq_ignore_ascii_case("amqps")
    };
    let commas = urls
        .match_indices(',')
        .map(|(place, _)| place)
        .filter(|place| starts_a_url(&urls[place + 1..]));
    let mut start = 0;
    commas
        .chain([urls.len()])
        .map(|end| parse(&urls[std::mem::replace(&mut start, end + 1)..end]))
        .collect()
}

fn parse(url: &str) -> Result<AMQPUri, Error> {
    let expected = || {
        Error::Invalid(
            "expected amqp://user:password@host:port/vhost, with commas between several".into(),
        )
    };
    // A second URL would pass for the virtual host, which the broker's errors quote.
    let mut uri: AMQPUri = url
        .parse()
        .ok()
        .filter(|_| url.matches("://").count() == 1)
        .ok_or_else(expected)?;
    let query = url
        .split_once('?')
        .map_or("", |(_, query)| query)
        .trim()
        .to_ascii_lowercase();
    // With an unescaped `?` in it, a part of the password would pass for a parameter's name.
    if query.split('&').any(|pair| {
        pair.split('=')
            .next()
            .is_some_and(|name| name.contains('@'))
    }) {
        return Err(expected());
    }
    for (name, value) in query
        .split('&')
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
    {
        if asks_for_more_safety(name, value, uri.scheme == AMQPScheme::AMQPS) {
            return Err(Error::Invalid(format!(
                "`{name}` cannot be honoured: TLS comes with amqps://, which checks the broker against the system's certificates"
            )));
        }
    }
    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
    uri.query
        .connection_timeout
        .get_or_insert(CONNECT_TIMEOUT.as_secs() * 1000);
    Ok(uri)
}

fn asks_for_more_safety(name: &str, value: &str, has_tls: bool) -> bool {
    if TLS_SWITCHES.contains(&name) {
        return !has_tls && !SWITCHED_OFF.contains(&value);
    }
    let names_an_authority = ["ca", "cafile", "ca_file", "capath", "ca_path"].contains(&name);
    names_an_authority || WORDS_OF_SAFETY.iter().any(|word| name.contains(word))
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
        assert!(
            !parse_all("amqp://u:1?ssl_hunter2@one")
                .unwrap_err()
                .to_string()
                .contains("hunter2")
        );
        parse_all("amqps://one?verify=verify_peer").unwrap();
    }
}
