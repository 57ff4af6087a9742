//! Servers of one test's own, which it may crash or configure.

use std::{
    ffi::OsString,
    fs,
    path::Path,
    process::{Command, Stdio},
};

use tempfile::TempDir;

/// `scripts/servers` runs them, and they stop when this is dropped.
pub struct PrivateServers {
    folder: TempDir,
    settings: Vec<(&'static str, OsString)>,
}

impl Default for PrivateServers {
    /// Nothing runs before a step such as `start`.
    fn default() -> Self {
        Self {
            folder: TempDir::new().expect("a temporary folder"),
            settings: Vec::new(),
        }
    }
}

impl PrivateServers {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Sets one of the script's variables for the steps from now on.
    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.settings.push((name, value.into()));
    }

    /// Runs a step of the script, and gives what it printed.
    pub fn run(&self, step: &str, arguments: &[&str]) -> String {
        // A server that stays running would keep a pipe open.
        let printed = tempfile::NamedTempFile::new().expect("a temporary file");
        let mut command = self.command(step);
        command
            .args(arguments)
            .stdout(printed.reopen().expect("the file"));
        assert!(
            command.status().is_ok_and(|status| status.success()),
            "scripts/servers {step} failed"
        );
        fs::read_to_string(printed.path()).expect("the step's output")
    }

    pub fn database_url(&self) -> String {
        self.url("TEST_DATABASE_URL")
    }

    pub fn amqp_url(&self) -> String {
        self.url("TEST_AMQP_URL")
    }

    fn url(&self, variable: &str) -> String {
        let urls = fs::read_to_string(self.folder().join("urls")).expect("the servers' URLs");
        let url = urls
            .lines()
            .find_map(|line| line.strip_prefix(&format!("export {variable}=")));
        url.expect("the server's URL").trim_matches('\'').to_owned()
    }

    fn command(&self, step: &str) -> Command {
        let mut command = Command::new("scripts/servers");
        command
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
            .arg(step)
            .arg(self.folder());
        command
            .env_remove("SERVERS_POOLER")
            .envs(self.settings.iter().cloned())
            .stdin(Stdio::null());
        command
    }
}

impl Drop for PrivateServers {
    fn drop(&mut self) {
        let status = self.command("stop").status();
        if !status.is_ok_and(|status| status.success()) {
            eprintln!("could not stop the servers in {}", self.folder().display());
        }
    }
}
