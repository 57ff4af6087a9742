//! Wrong clocks: one for a replica, and a PostgreSQL of one test's own whose clock the test can
//! move.

use std::{fs, process::Command};

use crate::private::PrivateServers;

/// The value of `LD_PRELOAD` that makes a program follow `FAKETIME`.
/// faketime's own wrapper would stand between a test and the process that it signals.
pub fn faketime_library() -> String {
    let output = Command::new("faketime")
        .args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"])
        .output()
        .expect("faketime, which scripts/test and scripts/chaos install");
    let path = String::from_utf8(output.stdout).expect("the library's path");
    path.trim().to_owned()
}

/// It takes its time from `scripts/lib/moved_clock.c`, and stops when it is dropped.
pub struct PostgresWithClock {
    pub url: String,
    servers: PrivateServers,
}

impl PostgresWithClock {
    pub fn start() -> Self {
        let mut servers = PrivateServers::default();
        servers.set("SERVERS_CLOCK", servers.folder().join("clock"));
        let mut server = Self {
            url: String::new(),
            servers,
        };
        server.set_days_ahead(0);
        server.servers.run("start-postgres-alone", &[]);
        server.url = server.servers.database_url();
        server
    }

    /// Counts from the real time, so a lower number takes the clock back.
    pub fn set_days_ahead(&self, days: u64) {
        // The server reads the file at each look at its clock, and must never find it half written.
        let draft = self.servers.folder().join("clock.draft");
        fs::write(&draft, format!("{days}\n")).expect("the clock's file");
        fs::rename(draft, self.servers.folder().join("clock")).expect("the clock's file");
    }
}
