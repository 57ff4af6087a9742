//! Encrypted cookies that no script can read.

use axum::http::{HeaderMap, HeaderValue, header};
use cookie::{Cookie, CookieJar, Key, SameSite, time::Duration};
use serde::{Serialize, de::DeserializeOwned};

pub struct Cookies {
    key: Key,
    is_secure: bool,
}

/// Beside the cookies that an answer sets already.
pub fn add_to(answer: &mut HeaderMap, cookies: &HeaderMap) {
    for cookie in cookies.values() {
        answer.append(header::SET_COOKIE, cookie.clone());
    }
}

impl Cookies {
    /// With no secret, the cookies last as long as the process.
    pub fn new(secret: Option<&str>, is_secure: bool) -> Self {
        Self {
            key: secret.map_or_else(Key::generate, |secret| Key::derive_from(secret.as_bytes())),
            is_secure,
        }
    }

    /// `__Host-` keeps a neighbouring host from setting the cookie.
    fn prefix(&self) -> &'static str {
        if self.is_secure {
            "__Host-desk_"
        } else {
            "desk_"
        }
    }

    /// The desk's cookies in a request, still encrypted, and named without the prefix.
    fn sent(&self, request: &HeaderMap) -> Vec<Cookie<'static>> {
        let lines = request
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok());
        let own = |cookie: Cookie<'_>| {
            let name = cookie.name().strip_prefix(self.prefix())?;
            Some(Cookie::new(name.to_owned(), cookie.value().to_owned()))
        };
        lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter_map(own)
            .collect()
    }

    fn open<T: DeserializeOwned>(&self, sealed: Cookie<'static>) -> Option<T> {
        serde_json::from_str(CookieJar::new().private(&self.key).decrypt(sealed)?.value()).ok()
    }

    pub fn read<T: DeserializeOwned>(&self, request: &HeaderMap, name: &str) -> Option<T> {
        self.open(
            self.sent(request)
                .into_iter()
                .find(|cookie| cookie.name() == name)?,
        )
    }

    /// Those whose names start so.
    pub fn read_all<T: DeserializeOwned>(&self, request: &HeaderMap, start: &str) -> Vec<T> {
        let named = self
            .sent(request)
            .into_iter()
            .filter(|cookie| cookie.name().starts_with(start));
        named.filter_map(|cookie| self.open(cookie)).collect()
    }

    /// The header that sets it, which is a third longer than the value's JSON.
    /// With no `seconds`, it lasts until the browser is closed.
    pub fn write(&self, name: &str, value: &impl Serialize, seconds: Option<i64>) -> HeaderMap {
        let mut jar = CookieJar::new();
        jar.private_mut(&self.key)
            .add((name.to_owned(), serde_json::json!(value).to_string()));
        self.header(name, jar.get(name).map_or("", Cookie::value), seconds)
    }

    /// The header that removes it, if the request has it.
    pub fn remove(&self, request: &HeaderMap, name: &str) -> HeaderMap {
        let is_set = self
            .sent(request)
            .iter()
            .any(|cookie| cookie.name() == name);
        if is_set {
            self.header(name, "", Some(0))
        } else {
            HeaderMap::new()
        }
    }

    fn header(&self, name: &str, sealed: &str, seconds: Option<i64>) -> HeaderMap {
        let mut cookie = Cookie::new(format!("{}{name}", self.prefix()), sealed);
        cookie.set_max_age(seconds.map(Duration::seconds));
        let cookie = Cookie::build(cookie)
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure);
        HeaderValue::try_from(cookie.to_string())
            .into_iter()
            .map(|line| (header::SET_COOKIE, line))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, header};

    use super::Cookies;

    #[test]
    fn a_cookie_is_bound_to_its_host_its_name_and_the_secret() {
        let cookies = Cookies::new(Some(&"s".repeat(32)), true);
        let set = cookies.write("session", &"value", None);
        let line = set[header::SET_COOKIE].to_str().unwrap();
        assert!(line.starts_with("__Host-") && line.contains("HttpOnly; SameSite=Lax; Secure"));

        let request = |pair: &str| HeaderMap::from_iter([(header::COOKIE, pair.parse().unwrap())]);
        let pair = line.split(';').next().unwrap();
        assert_eq!(
            cookies.read(&request(pair), "session"),
            Some("value".to_owned())
        );
        assert_eq!(
            cookies.read::<String>(&request(&pair.replace("_session", "_news")), "news"),
            None
        );
        assert_eq!(
            Cookies::new(Some(&"x".repeat(32)), true).read::<String>(&request(pair), "session"),
            None
        );
    }
}
