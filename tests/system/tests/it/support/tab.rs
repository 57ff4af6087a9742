//! A browser with no script: it keeps cookies, follows redirects and sends forms as they are shown.
//!
//! It is much quicker than Chromium. It reads pages by splitting text, which is enough for the
//! regular HTML that the desk writes.

use std::{collections::BTreeMap, sync::Mutex};

use reqwest::{Method, RequestBuilder, Url, header::HeaderMap, redirect::Policy};
use system_tests::Replica;
use test_support::wait_until;

/// As many as Chromium follows.
const MAX_REDIRECTS: usize = 20;

pub struct Tab {
    desk: Url,
    http: reqwest::Client,
    pub cookies: Mutex<BTreeMap<String, String>>,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub status: u16,
    pub url: Url,
    pub headers: HeaderMap,
    pub html: String,
}

fn unescaped(html: &str) -> String {
    html.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&amp;", "&")
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let (_, rest) = tag.split_once(&format!(" {name}=\""))?;
    let (value, _) = rest.split_once('"')?;
    Some(unescaped(value))
}

/// The text between the tags, with one space between any two words.
fn words(html: &str) -> String {
    let texts = html
        .split('<')
        .map(|part| part.split_once('>').map_or(part, |(_, text)| text));
    let words: Vec<_> = texts.flat_map(str::split_whitespace).collect();
    unescaped(&words.join(" "))
}

/// The name and the value that a form sends for this element, which starts after its `<`.
fn form_field(element: &str) -> Option<(String, String)> {
    let (tag, inner) = element.split_once('>')?;
    let is_unchecked = tag.contains("\"checkbox\"") && !tag.contains(" checked");
    let is_sent = tag.starts_with("textarea") || (tag.starts_with("input") && !is_unchecked);
    if !is_sent {
        return None;
    }

    let name = attribute(tag, "name")?;
    let value = attribute(tag, "value").unwrap_or_else(|| unescaped(inner));
    Some((name, value))
}

impl Page {
    fn main(&self) -> &str {
        self.html
            .split_once("<main")
            .map_or(&self.html, |(_, main)| main)
    }

    fn last_form(&self) -> &str {
        self.main().rsplit("<form").next().unwrap()
    }

    /// The words of the page's `<main>` and what follows it.
    pub fn text(&self) -> String {
        words(self.main())
    }

    /// Asserts that the page's text has these words.
    #[track_caller]
    pub fn says(self, expected: &str) -> Self {
        assert!(
            self.text().contains(expected),
            "{} {} lacks `{expected}`: {}",
            self.status,
            self.url,
            self.text()
        );
        self
    }

    /// The fields of the page's last form.
    pub fn fields(&self) -> BTreeMap<String, String> {
        self.last_form().split('<').filter_map(form_field).collect()
    }

    /// The hint or the error that stands beside a field.
    pub fn beside(&self, name: &str) -> String {
        let is_the_field = |tag: &&str| attribute(tag, "name").as_deref() == Some(name);
        let field = self.html.split('<').find(is_the_field).unwrap();
        let description_id = attribute(field, "aria-describedby").unwrap();

        let (_, rest) = self
            .html
            .split_once(&format!("<div id=\"{description_id}\">"))
            .unwrap();
        let (description, _) = rest.split_once("</div>").unwrap();
        words(description)
    }

    /// The name and the value that the button with these words sends.
    pub fn button(&self, label: &str) -> (String, String) {
        let mut buttons = self
            .html
            .split("<button")
            .filter_map(|part| part.split_once("</button>")?.0.split_once('>'));
        let found = buttons.find(|(_, inner)| words(inner) == label);
        let (tag, _) = found.unwrap_or_else(|| panic!("no button `{label}` in {}", self.text()));
        (
            attribute(tag, "name").unwrap(),
            attribute(tag, "value").unwrap(),
        )
    }

    /// The addresses of its links.
    pub fn links(&self) -> Vec<String> {
        self.html
            .split("<a")
            .skip(1)
            .filter_map(|tag| attribute(tag.split_once('>')?.0, "href"))
            .collect()
    }
}

impl Tab {
    /// A tab that calls this desk directly.
    pub fn on(desk: &Replica) -> Self {
        Self::at(&desk.url)
    }

    pub fn at(url: &str) -> Self {
        let http = reqwest::Client::builder()
            .redirect(Policy::none())
            .build()
            .unwrap();
        Self {
            desk: url.parse().unwrap(),
            http,
            cookies: Mutex::default(),
        }
    }

    /// A tab with a copy of this one's cookies, at another address.
    pub fn copied_to(&self, url: &str) -> Self {
        Self {
            cookies: self.cookies.lock().unwrap().clone().into(),
            ..Self::at(url)
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let cookies: Vec<_> = self
            .cookies
            .lock()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        self.http
            .request(method, self.desk.join(path).unwrap())
            .header("cookie", cookies.join("; "))
    }

    /// Sends one request and stores its cookies. It follows no redirect.
    pub async fn exchange(&self, request: RequestBuilder) -> Page {
        let answer = request.send().await.unwrap();
        for line in answer.headers().get_all("set-cookie") {
            self.store_cookie(line.to_str().unwrap());
        }

        Page {
            status: answer.status().as_u16(),
            url: answer.url().clone(),
            headers: answer.headers().clone(),
            html: answer.text().await.unwrap(),
        }
    }

    fn store_cookie(&self, line: &str) {
        let cookie = line.split(';').next().unwrap();
        let (name, value) = cookie.split_once('=').unwrap();
        let mut cookies = self.cookies.lock().unwrap();
        if line.contains("Max-Age=0") {
            cookies.remove(name);
        } else {
            cookies.insert(name.into(), value.into());
        }
    }

    /// Sends a request, and follows its redirects.
    pub async fn follow(&self, mut request: RequestBuilder) -> Page {
        for _ in 0..MAX_REDIRECTS {
            let again = request.try_clone().unwrap();
            let page = self.exchange(request).await;
            request = match page.status {
                302 | 303 => self.request(Method::GET, page.headers["location"].to_str().unwrap()),
                307 => again,
                _ => return page,
            };
        }
        panic!("too many redirects");
    }

    pub async fn get(&self, path: &str) -> Page {
        self.follow(self.request(Method::GET, path)).await
    }

    /// The request that the page's last form makes, with `typed` in place of the values that it
    /// shows.
    pub fn posting(&self, page: &Page, typed: &[(&str, &str)]) -> RequestBuilder {
        let mut fields = page.fields();
        for &(name, value) in typed {
            fields.insert(name.to_owned(), value.to_owned());
        }

        // A form's body is encoded like a URL's query.
        let mut encoder = self.desk.clone();
        encoder.query_pairs_mut().extend_pairs(fields);
        let body = encoder.query().unwrap().to_owned();

        let action = attribute(page.last_form(), "action").unwrap();
        self.request(Method::POST, &action)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(body)
    }

    /// Fills in the page's last form, and sends it.
    pub async fn send(&self, page: &Page, typed: &[(&str, &str)]) -> Page {
        self.follow(self.posting(page, typed)).await
    }

    /// Opens a form, and sends it.
    pub async fn submit(&self, path: &str, typed: &[(&str, &str)]) -> Page {
        self.send(&self.get(path).await, typed).await
    }

    /// Uploads a file of `employees` or `assets`, and waits for its preview.
    pub async fn upload(&self, kind: &str, file: &[u8]) -> Page {
        let part =
            |name: &str| format!("--edge\r\nContent-Disposition: form-data; name={name}\r\n\r\n");
        let head = format!(
            "{}{kind}\r\n{}",
            part("\"kind\""),
            part("\"file\"; filename=\"list.csv\"")
        );
        let body = [head.as_bytes(), file, b"\r\n--edge--\r\n"].concat();
        let request = self
            .request(Method::POST, "/import")
            .header("content-type", "multipart/form-data; boundary=edge")
            .body(body);

        let page = self.follow(request).await;
        self.settled(page).await
    }

    /// Loads an import's page again until it no longer shows progress.
    pub async fn settled(&self, page: Page) -> Page {
        if !page.html.contains("<progress") {
            return page;
        }
        wait_until(
            "the import",
            async || self.get(page.url.as_str()).await,
            |page| !page.html.contains("<progress"),
        )
        .await
    }
}
