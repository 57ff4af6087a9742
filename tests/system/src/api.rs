//! A client of one service.

use std::sync::atomic::{AtomicU64, Ordering};

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use test_support::wait_until;

/// A JSON string's text.
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Text that is not JSON is a JSON string.
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.body);
        self.body
    }

    /// The status, and the problem's code if there is one.
    pub fn refusal(&self) -> (u16, &str) {
        (self.status, self.body["code"].as_str().unwrap_or_default())
    }
}

/// Bodies for people whom no other call has named.
pub struct Person;

impl Person {
    pub fn new_email() -> String {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        format!("person{}@example.com", NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn body() -> Value {
        json!({ "firstName": "Ada", "email": Self::new_email() })
    }
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    headers: HeaderMap,
    http: reqwest::Client,
}

impl Api {
    pub fn at(port: u16) -> Self {
        let http = staffctl::http_client().expect("an HTTP client");
        Self {
            url: format!("http://127.0.0.1:{port}"),
            headers: HeaderMap::new(),
            http,
        }
    }

    /// A client that also sends this header.
    #[must_use]
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers
            .insert(name, value.parse().expect("a header value"));
        api
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.url))
            .headers(self.headers.clone())
    }

    pub async fn try_send(request: RequestBuilder) -> reqwest::Result<Answer> {
        let response = request.send().await?;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let bytes = response.bytes().await?;
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Ok(Answer {
            status,
            headers,
            body,
        })
    }

    pub async fn send(request: RequestBuilder) -> Answer {
        Self::try_send(request).await.expect("an answer")
    }

    pub async fn get(&self, path: &str) -> Answer {
        Self::send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Self::send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Self::send(self.request(Method::DELETE, path)).await
    }

    /// Posts a file, as CSV unless this client has a content type of its own.
    pub async fn upload(&self, path: &str, file: impl Into<Vec<u8>>) -> Answer {
        let mut request = self.request(Method::POST, path);
        if !self.headers.contains_key("content-type") {
            request = request.header("content-type", "text/csv");
        }
        Self::send(request.body(file.into())).await
    }

    pub async fn upload_workbook(&self, path: &str, file: Vec<u8>) -> Answer {
        let kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
        self.with("content-type", kind).upload(path, file).await
    }

    pub async fn download(&self, path: &str) -> Vec<u8> {
        let response = self
            .request(Method::GET, path)
            .send()
            .await
            .and_then(reqwest::Response::error_for_status);
        response
            .expect("a file")
            .bytes()
            .await
            .expect("a whole file")
            .into()
    }

    /// Posts an action with no body.
    pub async fn act(&self, resource: &str, action: &str) -> Answer {
        Self::send(self.request(Method::POST, &format!("{resource}/{action}"))).await
    }

    pub async fn act_with(&self, resource: &str, action: &str, body: Value) -> Answer {
        self.post(&format!("{resource}/{action}"), body).await
    }

    /// Creates a resource, and gives its path.
    pub async fn create(&self, collection: &str, body: Value) -> String {
        let answer = self.post(&format!("/api/{collection}"), body).await;
        assert_eq!(answer.status, 201, "{}", answer.body);
        answer.headers["location"]
            .to_str()
            .expect("a path")
            .to_owned()
    }

    /// A list's first page.
    pub async fn items(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).await.ok()["items"].take()).expect("a list")
    }

    /// One field of each item on a list's first page.
    pub async fn column(&self, path: &str, field: &str) -> Vec<Value> {
        self.items(path)
            .await
            .iter()
            .map(|item| item[field].clone())
            .collect()
    }

    /// The sum of a metric's series, or `None` if it has none.
    pub async fn metric(&self, name: &str) -> Option<f64> {
        let page = self.get("/metrics").await.ok();
        let series = text(&page)
            .lines()
            .filter_map(|line| line.strip_prefix(name)?.strip_prefix('{'));
        series
            .filter_map(|line| line.rsplit(' ').next()?.parse().ok())
            .reduce(|sum: f64, value| sum + value)
    }

    /// Waits until the answer at `path` has this value at a JSON pointer, and gives that answer.
    pub async fn wait_for(&self, path: &str, pointer: &str, expected: impl Into<Value>) -> Value {
        let expected = expected.into();
        let what = format!("{pointer} of {path} to be {expected}");
        let poll = async || self.get(path).await.body;
        wait_until(&what, poll, |body| body.pointer(pointer) == Some(&expected)).await
    }
}
