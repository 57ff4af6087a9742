//! A PostgreSQL of one test's own, whose clock the test can move.

use std::{
    fs,
    process::{Command, Stdio},
};

use tempfile::TempDir;

/// It runs under faketime, and stops when it is dropped.
pub struct PostgresWithClock {
    pub url: String,
    folder: TempDir,
}

impl PostgresWithClock {
    pub fn start() -> Self {
        let mut server = Self { url: String::new(), folder: TempDir::new().expect("a temporary folder") };
        server.set_days_ahead(0);
        assert!(server.run("start-postgres-alone"), "cannot start PostgreSQL under faketime");
        let urls = fs::read_to_string(server.folder.path().join("urls")).expect("the server's URL");
        let url = urls.lines().find_map(|line| line.strip_prefix("export TEST_DATABASE_URL="));
        url.expect("the server's URL").trim_matches('\'').clone_into(&mut server.url);
        server
    }

    /// Counts from the real time, so a lower number takes the clock back.
    pub fn set_days_ahead(&self, days: u64) {
        // The server reads the file at each look at its clock, and must never find it half written.
        let draft = self.folder.path().join("clock.draft");
        fs::write(&draft, format!("+{days}d\n")).expect("the clock's file");
        fs::rename(draft, self.folder.path().join("clock")).expect("the clock's file");
    }

    fn run(&self, step: &str) -> bool {
        let mut servers = Command::new("scripts/servers");
        servers.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).arg(step).arg(self.folder.path());
        servers.env("SERVERS_CLOCK", self.folder.path().join("clock")).stdin(Stdio::null());
        servers.status().is_ok_and(|status| status.success())
    }
}

impl Drop for PostgresWithClock {
    fn drop(&mut self) {
        if !self.run("stop") {
            eprintln!("could not stop the PostgreSQL in {}", self.folder.path().display());
        }
    }
}
