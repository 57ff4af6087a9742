//! One running process of a service.

use std::{
    fs::File,
    ops::Deref,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
};

use reqwest::Method;
use test_support::wait_until;

use crate::api::{Api, text};

/// It is killed when dropped, and shows its log if a test has failed.
pub struct Replica {
    api: Api,
    command: Command,
    child: Child,
    log: PathBuf,
}

fn logging_to(mut command: Command, log: &Path) -> Command {
    let file = || {
        File::options()
            .create(true)
            .append(true)
            .open(log)
            .expect("a log file")
    };
    command.stdout(file()).stderr(file());
    command
}

impl Replica {
    pub(crate) fn spawn(mut command: Command, port: u16, log: PathBuf) -> Self {
        command.env("HTTP_ADDR", format!("127.0.0.1:{port}"));
        let mut command = logging_to(command, &log);
        Self {
            api: Api::at(port),
            child: command.spawn().expect("the service's program"),
            command,
            log,
        }
    }

    /// Waits until a health route answers with this status.
    pub async fn wait_for_health(&mut self, route: &str, status: u16) {
        let path = format!("/health/{route}");
        let poll = async || {
            let exit_status = self.child.try_wait().ok().flatten();
            assert_eq!(exit_status, None, "the service has ended");

            let answer = Api::try_send(self.api.request(Method::GET, &path)).await;
            answer.ok().map(|answer| answer.status)
        };
        let what = format!("{route} to be {status}");
        wait_until(&what, poll, |seen| *seen == Some(status)).await;
    }

    pub async fn ready(mut self) -> Self {
        self.wait_for_health("ready", 200).await;
        self
    }

    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh")
            .args([
                "-c",
                "kill -s \"$0\" \"$1\"",
                name,
                &self.child.id().to_string(),
            ])
            .status();
        assert!(
            sent.is_ok_and(|status| status.success()),
            "cannot send {name}"
        );
    }

    /// On a busy machine, its threads run on for a moment after the signal is sent, so this waits
    /// for the stop.
    pub async fn freeze(&self) {
        self.signal("STOP");
        let state = || {
            Command::new("ps")
                .args(["-o", "stat=", "-p", &self.child.id().to_string()])
                .output()
        };
        let is_stopped = async || state().expect("ps").stdout.contains(&b'T');
        wait_until("the service to freeze", is_stopped, |is_stopped| {
            *is_stopped
        })
        .await;
    }

    /// Sends a signal, and waits for the process to end.
    pub async fn end(&mut self, signal: &str) -> ExitStatus {
        self.signal(signal);
        wait_until(
            "the service to end",
            async || self.child.try_wait().ok().flatten(),
            Option::is_some,
        )
        .await
        .expect("a status")
    }

    /// Starts a process that has ended again, on the same port.
    pub fn respawn(&mut self) {
        self.child = self.command.spawn().expect("the service's program");
    }

    /// Changes a setting for the next [`respawn`](Self::respawn), or with `None` takes it away.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.command.env(name, value),
            None => self.command.env_remove(name),
        };
    }

    /// Makes [`respawn`](Self::respawn) start another program, with the same settings.
    pub fn install(&mut self, mut program: Command) {
        for (name, value) in self.command.get_envs() {
            if let Some(value) = value {
                program.env(name, value);
            }
        }
        self.command = logging_to(program, &self.log);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// How many requests under `/api` it has answered.
    pub async fn api_calls(&self) -> u64 {
        let page = self.get("/metrics").await.ok();
        let series = text(&page)
            .lines()
            .filter(|line| line.starts_with("http_requests_total{") && line.contains("\"/api/"));
        series
            .filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok())
            .sum()
    }

    fn proc_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.id())).expect("Linux's /proc")
    }

    pub fn peak_mebibytes(&self) -> f64 {
        let status = self.proc_file("status");
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .expect("a peak");
        let kibibytes: f64 = peak
            .trim_end_matches("kB")
            .trim()
            .parse()
            .expect("a number");
        kibibytes / 1024.0
    }

    /// User and system time so far. Linux counts them in hundredths of a second.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = self.proc_file("stat");
        let user_and_system = stat.split(' ').skip(13).take(2);
        let ticks: f64 = user_and_system
            .filter_map(|field| field.parse::<f64>().ok())
            .sum();
        ticks / 100.0
    }
}

impl Deref for Replica {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            let log = self.log();
            let last_lines: Vec<_> = log.lines().rev().take(20).collect();
            eprintln!("--- {}", self.log.file_name().unwrap_or_default().display());
            for line in last_lines.iter().rev() {
                eprintln!("{line}");
            }
        }
    }
}
