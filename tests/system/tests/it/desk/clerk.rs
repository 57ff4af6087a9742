//! Someone at the desk in Chromium, who finds things by their words and presses Enter on them.

use std::ops::Deref;

use fantoccini::{Locator, elements::Element, key::Key};
use serde_json::{Value, json};
use system_tests::{Replica, System, text};
use test_support::wait_until;

use crate::support::browser::Browser;

pub struct Clerk {
    browser: Browser,
    pub desk: Replica,
}

/// The answer to a `fetch` in the page.
pub struct Fetched {
    pub status: u64,
    pub body: String,
}

impl Deref for Clerk {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl Clerk {
    pub async fn at(system: &System, settings: &[(&str, &str)]) -> Self {
        let (browser, desk) = tokio::join!(Browser::start(system), system.desk(settings));
        Self { browser, desk }
    }

    pub async fn visit(&self, path: &str) {
        self.page
            .goto(&format!("{}{path}", self.desk.url))
            .await
            .unwrap();
    }

    /// Waits until the page's `<main>` shows these words.
    pub async fn sees(&self, words: &str) {
        self.expect("main", words).await;
    }

    /// Runs `action`, and waits for the page that it leads to.
    async fn leaving(&self, action: impl AsyncFn() -> bool) {
        self.value("window.isOld = true").await;
        wait_until("something to press", action, |is_done| *is_done).await;
        let is_new = async || {
            self.page
                .execute(
                    "return !window.isOld && document.readyState === 'complete'",
                    Vec::new(),
                )
                .await
                .ok()
        };
        wait_until("the next page", is_new, |is_new| {
            *is_new == Some(Value::Bool(true))
        })
        .await;
    }

    /// Presses the first link or button that starts with these words, in `<main>` if it has one. It
    /// tries again if a part that refreshes itself replaces the control meanwhile.
    pub async fn choose(&self, words: &str) {
        let control = format!(
            "//*[self::a or self::button][not(@aria-hidden)]\
             [starts-with(normalize-space(), \"{words}\")]"
        );
        let in_main = format!("//main{control}");
        let anywhere = format!("//*[self::main or self::header]{control}");
        self.leaving(async || {
            let found = match self.page.find(Locator::XPath(&in_main)).await {
                Err(_) => self.page.find(Locator::XPath(&anywhere)).await,
                found => found,
            };
            match found {
                Ok(control) => control.send_keys(&Key::Enter).await.is_ok(),
                Err(_) => panic!(
                    "no `{words}` in {}",
                    self.value("document.body.innerText").await
                ),
            }
        })
        .await;
    }

    /// Uploads a file of `People` or `Equipment`, and waits for its preview.
    pub async fn upload(&self, system: &System, kind: &str, content: &[u8]) {
        let file = system.folder.path().join("list");
        std::fs::write(&file, content).unwrap();
        self.visit("/import").await;
        self.fill(&[("The file holds", kind), ("File", file.to_str().unwrap())])
            .await;
        self.choose_for_preview("Upload and preview").await;
    }

    /// As [`choose`](Self::choose), and then waits out the page of progress that a slow check
    /// shows.
    pub async fn choose_for_preview(&self, words: &str) {
        self.choose(words).await;
        self.sees("Nothing has been changed yet").await;
    }

    /// Types as a barcode scanner does: wherever the cursor is, and then Enter.
    pub async fn scan(&self, keys: &str) {
        let has_cursor = async || self.value("document.activeElement.tagName").await;
        wait_until("the cursor", has_cursor, |tag| tag == "INPUT").await;
        self.leaving(async || {
            self.page
                .active_element()
                .await
                .unwrap()
                .send_keys(&format!("{keys}{}", Key::Enter))
                .await
                .is_ok()
        })
        .await;
    }

    pub async fn field(&self, label: &str) -> Element {
        let path = format!(
            "//*[@id = //label[normalize-space() = \"{label}\"]/@for or @aria-label = \"{label}\"]"
        );
        self.page
            .find(Locator::XPath(&path))
            .await
            .unwrap_or_else(|_| panic!("no field `{label}`"))
    }

    /// Fills in fields by their labels. A checkbox is toggled, whatever its value here.
    pub async fn fill(&self, fields: &[(&str, &str)]) {
        for (label, value) in fields {
            let field = self.field(label).await;
            match field.prop("type").await.unwrap().unwrap().as_str() {
                // The order in which a date is typed is the browser's locale's.
                "date" | "datetime-local" => {
                    let script = "arguments[0].value = arguments[1]";
                    let arguments = vec![json!(field), json!(value)];
                    self.page.execute(script, arguments).await.unwrap();
                }
                "select-one" => {
                    let option = format!("option[starts-with(., \"{value}\")]");
                    field
                        .find(Locator::XPath(&option))
                        .await
                        .unwrap()
                        .click()
                        .await
                        .unwrap();
                }
                "checkbox" => field.send_keys(" ").await.unwrap(),
                _ => field.send_keys(value).await.unwrap(),
            }
        }
    }

    /// Runs the checks in `audit.js` on the page, at a phone's width and at a laptop's.
    pub async fn audit(&self, name: &str) {
        for (width, size) in [(360, "phone"), (1280, "wide")] {
            self.resize(width, 860).await;
            let faults = self
                .page
                .execute(include_str!("audit.js"), Vec::new())
                .await
                .unwrap();
            assert_eq!(faults, json!([]), "{name} at {width} pixels");
            self.screenshot(&format!("desk-{}-{size}", name.replace('/', "_")))
                .await;
        }
    }

    /// The text of each element that matches a CSS selector.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let found = self
            .value(&format!(
                "[...document.querySelectorAll({})].map((it) => it.textContent)",
                json!(selector)
            ))
            .await;
        found
            .as_array()
            .unwrap()
            .iter()
            .map(|found| text(found).to_owned())
            .collect()
    }

    /// Fetches a path with the browser's cookies, and stays on the page.
    pub async fn fetch(&self, path: &str) -> Fetched {
        let answer = self
            .value(&format!(
                "fetch({}).then(async (answer) => [answer.status, await answer.text()])",
                json!(path)
            ))
            .await;
        Fetched {
            status: answer[0].as_u64().unwrap(),
            body: text(&answer[1]).to_owned(),
        }
    }
}
