//! Reading the broker's URLs. No error here quotes one, since it may hold a password.

use lapin::uri::{AMQPScheme, AMQPUri};

use super::CONNECT_TIMEOUT;
use crate::Error;

/// A dead peer is noticed after two of these.
const HEARTBEAT_SECONDS: u16 = 5;
/// RabbitMQ's own clients know these, and the driver ignores them.
const CERTIFICATE_PARAMETERS: [&str; 4] = ["cacertfile", "certfile", "keyfile", "server_name_indication"];
const TLS_PARAMETERS: [&str; 4] = ["verify", "ssl", "tls", "sslmode"];

/// Splits at each comma before `amqp://` or `amqps://`, so that a password may hold commas.
pub(super) fn parse_all(urls: &str) -> Result<Vec<AMQPUri>, Error> {
    let starts_a_url = |text: &str| {
        let scheme = text.trim_start().split_once("://").map_or("", |(scheme, _)| scheme);
        scheme.eq_ignore_ascii_case("amqp") || scheme.eq_ignore_ascii_case("amqps")
    };
    let commas = urls.match_indices(',').map(|(place, _)| place).filter(|place| starts_a_url(&urls[place + 1..]));
    let mut start = 0;
    commas.chain([urls.len()]).map(|end| parse(&urls[std::mem::replace(&mut start, end + 1)..end])).collect()
}

fn parse(url: &str) -> Result<AMQPUri, Error> {
    let expected =
        || Error::Invalid("expected amqp://user:password@host:port/vhost, with commas between several".into());
    // A second URL would pass for the virtual host, which the broker's errors quote.
    let mut uri: AMQPUri = url.parse().ok().filter(|_| url.matches("://").count() == 1).ok_or_else(expected)?;
    let query = url.split_once('?').map_or("", |(_, query)| query).trim().to_ascii_lowercase();
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        let asks_for_tls = TLS_PARAMETERS.contains(&name) && !["false", "0", "verify_none", "disable"].contains(&value);
        if CERTIFICATE_PARAMETERS.contains(&name) || (asks_for_tls && uri.scheme == AMQPScheme::AMQP) {
            return Err(Error::Invalid(format!(
                "`{name}` cannot be honoured: TLS comes with amqps://, which checks the broker against the system's certificates"
            )));
        }
    }
    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
    uri.query.connection_timeout.get_or_insert(CONNECT_TIMEOUT.as_secs() * 1000);
    Ok(uri)
}

#[cfg(test)]
mod tests {
    use super::parse_all;

    #[test]
    fn several_urls_are_split_only_where_one_begins() {
        let uris = parse_all("amqp://u:a,b@one/%2f?heartbeat=9, AMQPS://u:c@two:1/hr,amqp://three").unwrap();
        let seen: Vec<_> = uris.iter().map(|uri| (&*uri.authority.host, &*uri.vhost)).collect();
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
        ] {
            let error = parse_all(urls).unwrap_err().to_string();
            assert!(error.contains(named) && !error.contains("hunter2"), "{error}");
        }
        parse_all("amqps://one?verify=verify_peer").unwrap();
    }
}
