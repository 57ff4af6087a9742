//! A real Chromium, driven through WebDriver.

use std::process::{Command, Stdio};

use fantoccini::{Client, ClientBuilder, key::Key};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use system_tests::{Api, System, text};
use test_support::{free_port, wait_for, wait_until};

use super::{company::Company, processes::BackgroundProcess};

/// Text that changes the title of any page that fails to escape it.
pub const MARKUP: &str = "<img src=x onerror=document.title='broken'>";

pub struct Browser {
    pub page: Client,
    driver_port: u16,
    _driver: BackgroundProcess,
}

impl Browser {
    pub async fn start(system: &System) -> Self {
        let port = free_port();
        let mut command = Command::new("chromedriver");
        command
            .arg(format!("--port={port}"))
            .env("TMPDIR", system.folder.path())
            .stdout(Stdio::null());
        let driver = BackgroundProcess::start(&mut command);
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            // The test provider's pages name a style sheet on the internet.
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
            "--window-size=1280,760",
        ];
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let capabilities = json!({"goog:chromeOptions": {"args": arguments}});
        builder.capabilities(capabilities.as_object().unwrap().clone());

        let page = wait_until(
            "Chromium",
            async || builder.connect(&format!("http://127.0.0.1:{port}")).await,
            Result::is_ok,
        )
        .await
        .unwrap();
        Self {
            page,
            driver_port: port,
            _driver: driver,
        }
    }

    /// Evaluates a JavaScript expression in the page.
    pub async fn value(&self, expression: &str) -> Value {
        self.page
            .execute(&format!("return {expression}"), Vec::new())
            .await
            .unwrap()
    }

    /// Waits until the first element that matches a CSS selector shows these words.
    pub async fn expect(&self, selector: &str, words: &str) {
        let script = format!(
            "return document.querySelector({})?.innerText ?? ''",
            json!(selector)
        );
        // A script fails while its page is being left.
        let look = async || {
            self.page
                .execute(&script, Vec::new())
                .await
                .unwrap_or_else(|error| json!(error.to_string()))
        };
        wait_until(&format!("`{words}` in {selector}"), look, |seen| {
            text(seen).contains(words)
        })
        .await;
    }

    pub async fn type_keys(&self, keys: &str) {
        self.page
            .active_element()
            .await
            .unwrap()
            .send_keys(keys)
            .await
            .unwrap();
    }

    /// Tabs to the link or button with this text, and presses Enter.
    pub async fn press(&self, label: &str) {
        self.expect("body", label).await;
        let tab = async || {
            let _ = self
                .page
                .active_element()
                .await
                .unwrap()
                .send_keys(&Key::Tab)
                .await;
            self.value("document.activeElement.textContent").await
        };
        wait_for(label, tab).await;
        self.type_keys(&Key::Enter).await;
    }

    /// Emulates a screen of this size, which may be narrower than a window can be.
    pub async fn resize(&self, width: u32, height: u32) {
        let session = self.page.session_id().await.unwrap().unwrap();
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        let command = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size});
        Api::at(self.driver_port)
            .post(&format!("/session/{session}/goog/cdp/execute"), command)
            .await
            .ok();
    }

    /// Keeps a picture for people to look at, if `SCREENSHOTS` names a folder.
    pub async fn screenshot(&self, name: &str) {
        if let Ok(folder) = std::env::var("SCREENSHOTS") {
            let image = self.page.screenshot().await.unwrap();
            std::fs::write(format!("{folder}/{name}.png"), image).unwrap();
        }
    }
}

/// A browser that shows this view of the operator's console.
pub async fn open_console(company: &Company, view: &str) -> Browser {
    let browser = Browser::start(company).await;
    browser
        .page
        .goto(&format!("{}/console#{view}", company.hr.url))
        .await
        .unwrap();
    browser
}
