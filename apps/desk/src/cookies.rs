//! Encrypted cookies that no script can read.

use axum::http::{HeaderMap, HeaderValue, header};
use cookie::{Cookie, CookieJar, Key, SameSite, time::Duration};
use serde::{Serialize, de::DeserializeOwned};

/// How browsers reach the desk.
#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Http,
    Https,
}

pub struct Cookies {
    key: Key,
    is_secure: bool,
}

/// Adds these `Set-Cookie` headers to those that a response has already.
pub fn append_cookies(response: &mut HeaderMap, cookies: &HeaderMap) {
    for cookie in cookies.values() {
        response.append(header::SET_COOKIE, cookie.clone());
    }
}

impl Cookies {
    /// With no secret, the cookies last as long as the process.
    pub fn new(secret: Option<&str>, scheme: Scheme) -> Self {
        let key = match secret {
            Some(secret) => Key::derive_from(secret.as_bytes()),
            None => Key::generate(),
        };
        Self {
            key,
            is_secure: scheme == Scheme::Https,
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
    fn in_request(&self, request: &HeaderMap) -> Vec<Cookie<'static>> {
        let lines = request
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok());

        let mut cookies = Vec::new();
        for cookie in lines.flat_map(Cookie::split_parse).flatten() {
            if let Some(name) = cookie.name().strip_prefix(self.prefix()) {
                cookies.push(Cookie::new(name.to_owned(), cookie.value().to_owned()));
            }
        }

        cookies
    }

    fn decrypt<T: DeserializeOwned>(&self, encrypted: Cookie<'static>) -> Option<T> {
        let cookie = CookieJar::new().private(&self.key).decrypt(encrypted)?;
        serde_json::from_str(cookie.value()).ok()
    }

    pub fn read<T: DeserializeOwned>(&self, request: &HeaderMap, name: &str) -> Option<T> {
        let cookies = self.in_request(request);
        let cookie = cookies.into_iter().find(|cookie| cookie.name() == name)?;
        self.decrypt(cookie)
    }

    /// The values of all cookies whose names start with `prefix`.
    pub fn read_all<T: DeserializeOwned>(&self, request: &HeaderMap, prefix: &str) -> Vec<T> {
        self.in_request(request)
            .into_iter()
            .filter(|cookie| cookie.name().starts_with(prefix))
            .filter_map(|cookie| self.decrypt(cookie))
            .collect()
    }

    /// The header that sets a cookie. It is a third longer than the value's JSON. With no
    /// `seconds`, the cookie lasts until the browser is closed.
    pub fn write(&self, name: &str, value: &impl Serialize, seconds: Option<i64>) -> HeaderMap {
        let plain = Cookie::new(name.to_owned(), serde_json::json!(value).to_string());
        let mut jar = CookieJar::new();
        jar.private_mut(&self.key).add(plain);

        let encrypted = jar.get(name).map_or("", Cookie::value);
        self.set_cookie_header(name, encrypted, seconds)
    }

    /// The header that removes a cookie, if the request has that cookie.
    pub fn remove(&self, request: &HeaderMap, name: &str) -> HeaderMap {
        let is_set = self
            .in_request(request)
            .iter()
            .any(|cookie| cookie.name() == name);
        if is_set {
            self.set_cookie_header(name, "", Some(0))
        } else {
            HeaderMap::new()
        }
    }

    fn set_cookie_header(&self, name: &str, encrypted: &str, seconds: Option<i64>) -> HeaderMap {
        let mut cookie = Cookie::build((format!("{}{name}", self.prefix()), encrypted))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure)
            .build();

        cookie.set_max_age(seconds.map(Duration::seconds));

        let mut headers = HeaderMap::new();
        if let Ok(line) = HeaderValue::try_from(cookie.to_string()) {
            headers.insert(header::SET_COOKIE, line);
        }

        headers
    }
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, header};

    use super::{Cookies, Scheme};

    #[test]
    fn a_cookie_is_bound_to_its_host_its_name_and_the_secret() {
        let cookies = Cookies::new(Some(&"s".repeat(32)), Scheme::Https);
        let set = cookies.write("session", &"value", None);
        let line = set[header::SET_COOKIE].to_str().unwrap();
        assert!(line.starts_with("__Host-") && line.contains("HttpOnly; SameSite=Lax; Secure"));

        let request = |pair: &str| HeaderMap::from_iter([(header::COOKIE, pair.parse().unwrap())]);
        let pair = line.split(';').next().unwrap();
        assert_eq!(
            cookies.read(&request(pair), "session"),
            Some("value".to_owned())
        );

        let renamed = request(&pair.replace("_session", "_news"));
        assert_eq!(cookies.read::<String>(&renamed, "news"), None);

        let other_secret = Cookies::new(Some(&"x".repeat(32)), Scheme::Https);
        assert_eq!(other_secret.read::<String>(&request(pair), "session"), None);
    }
}
