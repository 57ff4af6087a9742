//! Encrypted cookies that no script can read.

use axum::http::{HeaderMap, HeaderValue, header};
use cookie::{Cookie, CookieJar, Key, SameSite, time::Duration};
use serde::{Serialize, de::DeserializeOwned};

/// A browser drops a cookie of over 4,096 bytes, and some providers' tokens are longer.
const PIECE: usize = 3800;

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
        Self { key: secret.map_or_else(Key::generate, |secret| Key::derive_from(secret.as_bytes())), is_secure }
    }

    /// The prefix keeps a neighbouring host from setting it.
    fn piece_name(&self, name: &str, place: usize) -> String {
        format!("{}desk_{name}.{place}", if self.is_secure { "__Host-" } else { "" })
    }

    fn pieces(&self, request: &HeaderMap, name: &str) -> Vec<String> {
        let lines = request.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let all: Vec<Cookie<'_>> = lines.flat_map(Cookie::split_parse).flatten().collect();
        let piece = |name: String| Some(all.iter().find(|cookie| cookie.name() == name)?.value().to_owned());
        (0..).map_while(|place| piece(self.piece_name(name, place))).collect()
    }

    pub fn read<T: DeserializeOwned>(&self, request: &HeaderMap, name: &str) -> Option<T> {
        let sealed = Cookie::new(name.to_owned(), self.pieces(request, name).concat());
        serde_json::from_str(CookieJar::new().private(&self.key).decrypt(sealed)?.value()).ok()
    }

    /// The headers that set it. With no `seconds`, it lasts until the browser is closed.
    pub fn write(&self, request: &HeaderMap, name: &str, value: &impl Serialize, seconds: Option<i64>) -> HeaderMap {
        let mut jar = CookieJar::new();
        jar.private_mut(&self.key).add((name.to_owned(), serde_json::json!(value).to_string()));
        self.replace(request, name, jar.get(name).map_or("", Cookie::value), seconds)
    }

    pub fn remove(&self, request: &HeaderMap, name: &str) -> HeaderMap {
        self.replace(request, name, "", None)
    }

    fn replace(&self, request: &HeaderMap, name: &str, sealed: &str, seconds: Option<i64>) -> HeaderMap {
        let pieces: Vec<_> = sealed.as_bytes().chunks(PIECE).map(String::from_utf8_lossy).collect();
        let line = |place: usize| {
            let mut cookie = Cookie::new(self.piece_name(name, place), pieces.get(place).cloned().unwrap_or_default());
            cookie.set_max_age(if place < pieces.len() { seconds } else { Some(0) }.map(Duration::seconds));
            let cookie =
                Cookie::build(cookie).path("/").http_only(true).same_site(SameSite::Lax).secure(self.is_secure);
            Some((header::SET_COOKIE, HeaderValue::try_from(cookie.to_string()).ok()?))
        };
        (0..pieces.len().max(self.pieces(request, name).len())).filter_map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, header};

    use super::Cookies;

    fn sent_back(set: &HeaderMap) -> HeaderMap {
        let kept = set.values().map(|line| line.to_str().unwrap()).filter(|line| !line.contains("Max-Age=0"));
        kept.map(|line| (header::COOKIE, line.split(';').next().unwrap().parse().unwrap())).collect()
    }

    #[test]
    fn a_long_value_comes_back_whole_and_a_shorter_one_leaves_no_piece_behind() {
        let (cookies, long) = (Cookies::new(Some(&"s".repeat(32)), true), "t".repeat(9000));
        let set = cookies.write(&HeaderMap::new(), "session", &long, None);
        for line in set.values().map(|line| line.to_str().unwrap()) {
            assert!(
                line.len() < 4096 && line.starts_with("__Host-") && line.contains("HttpOnly; SameSite=Lax; Secure")
            );
        }
        let request = sent_back(&set);
        assert_eq!(cookies.read(&request, "session"), Some(long));
        assert_eq!(Cookies::new(Some(&"x".repeat(32)), true).read::<String>(&request, "session"), None);

        let set = cookies.write(&request, "session", &"short", None);
        assert_eq!((set.len(), sent_back(&set).len()), (request.len(), 1));
    }
}
