//! A browser with no script: it keeps cookies, follows redirects and sends forms as they are shown.

use std::{collections::BTreeMap, sync::Mutex};

use reqwest::{Method, RequestBuilder, Url, header::HeaderMap, redirect::Policy};
use system_tests::Replica;

/// As many as Chromium follows.
const MOST_REDIRECTS: usize = 20;

pub struct Tab {
    desk: Url,
    http: reqwest::Client,
    pub cookies: Mutex<BTreeMap<String, String>>,
}

#[derive(Clone, Debug)]
pub struct Shown {
    pub status: u16,
    pub url: Url,
    pub headers: HeaderMap,
    pub html: String,
}

fn unescaped(html: &str) -> String {
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(html.to_owned(), |text, (entity, sign)| {
        text.replace(entity, sign)
    })
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    Some(unescaped(
        tag.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0,
    ))
}

fn words(html: &str) -> String {
    let parts = html
        .split('<')
        .map(|part| part.split_once('>').map_or(part, |(_, text)| text));
    unescaped(
        &parts
            .flat_map(str::split_whitespace)
            .collect::<Vec<_>>()
            .join(" "),
    )
}

impl Shown {
    fn main(&self) -> &str {
        self.html
            .split_once("<main")
            .map_or(&self.html, |(_, main)| main)
    }

    pub fn text(&self) -> String {
        words(self.main())
    }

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
        let form = self.main().rsplit("<form").next().unwrap();
        let field = |part: &str| {
            let (tag, inner) = part.split_once('>')?;
            let is_sent = tag.starts_with("textarea")
                || (tag.starts_with("input")
                    && (!tag.contains("\"checkbox\"") || tag.contains(" checked")));
            is_sent.then_some((
                attribute(tag, "name")?,
                attribute(tag, "value").unwrap_or_else(|| unescaped(inner)),
            ))
        };
        form.split('<').filter_map(field).collect()
    }

    /// What the page says in the place that describes a field.
    pub fn beside(&self, name: &str) -> String {
        let tag = self
            .html
            .split('<')
            .find(|tag| attribute(tag, "name").as_deref() == Some(name))
            .unwrap();
        let about = format!(
            "<div id=\"{}\">",
            attribute(tag, "aria-describedby").unwrap()
        );
        words(
            self.html
                .split_once(&about)
                .unwrap()
                .1
                .split_once("</div>")
                .unwrap()
                .0,
        )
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

    /// It follows no redirect.
    pub async fn exchange(&self, request: RequestBuilder) -> Shown {
        let answer = request.send().await.unwrap();
        for line in answer
            .headers()
            .get_all("set-cookie")
            .iter()
            .map(|line| line.to_str().unwrap())
        {
            let (name, value) = line.split(';').next().unwrap().split_once('=').unwrap();
            let mut cookies = self.cookies.lock().unwrap();
            if line.contains("Max-Age=0") {
                cookies.remove(name)
            } else {
                cookies.insert(name.into(), value.into())
            };
        }
        Shown {
            status: answer.status().as_u16(),
            url: answer.url().clone(),
            headers: answer.headers().clone(),
            html: answer.text().await.unwrap(),
        }
    }

    pub async fn follow(&self, mut request: RequestBuilder) -> Shown {
        for _ in 0..MOST_REDIRECTS {
            let again = request.try_clone().unwrap();
            let shown = self.exchange(request).await;
            request = match shown.status {
                302 | 303 => self.request(Method::GET, shown.headers["location"].to_str().unwrap()),
                307 => again,
                _ => return shown,
            };
        }
        panic!("too many redirects");
    }

    pub async fn get(&self, path: &str) -> Shown {
        self.follow(self.request(Method::GET, path)).await
    }

    pub fn posting(&self, page: &Shown, typed: &[(&str, &str)]) -> RequestBuilder {
        let mut fields = page.fields();
        let mut body = self.desk.clone();
        fields.extend(
            typed
                .iter()
                .map(|(name, value)| ((*name).to_owned(), (*value).to_owned())),
        );
        body.query_pairs_mut().extend_pairs(fields);
        let action = attribute(page.main().rsplit("<form").next().unwrap(), "action").unwrap();
        self.request(Method::POST, &action)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(body.query().unwrap().to_owned())
    }

    pub async fn send(&self, page: &Shown, typed: &[(&str, &str)]) -> Shown {
        self.follow(self.posting(page, typed)).await
    }

    /// Opens a form, and sends it.
    pub async fn submit(&self, path: &str, typed: &[(&str, &str)]) -> Shown {
        self.send(&self.get(path).await, typed).await
    }

    pub async fn upload(&self, kind: &str, file: &[u8]) -> Shown {
        let part =
            |name: &str| format!("--edge\r\nContent-Disposition: form-data; name={name}\r\n\r\n");
        let head = format!(
            "{}{kind}\r\n{}",
            part("\"kind\""),
            part("\"file\"; filename=\"list.csv\"")
        );
        let request = self
            .request(Method::POST, "/import")
            .header("content-type", "multipart/form-data; boundary=edge");
        self.settled(
            self.follow(request.body([head.as_bytes(), file, b"\r\n--edge--\r\n"].concat()))
                .await,
        )
        .await
    }

    /// Loads an import's page again until it no longer shows progress.
    pub async fn settled(&self, page: Shown) -> Shown {
        if !page.html.contains("<progress") {
            return page;
        }
        test_support::wait_until(
            "the import",
            async || self.get(page.url.as_str()).await,
            |page| !page.html.contains("<progress"),
        )
        .await
    }
}
