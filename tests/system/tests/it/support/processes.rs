//! Programs other than the services: `staffctl`, Python tools and servers that run beside a test.

use std::{
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, ExitStatus},
    sync::OnceLock,
};

use system_tests::System;

use super::system::REPOSITORY;

/// A program from the Python environment that the tests keep in `.dev`.
pub fn python(program: &str) -> Command {
    static IS_INSTALLED: OnceLock<bool> = OnceLock::new();
    let install = || {
        Command::new("bash")
            .args(["-ec", ". scripts/lib/test-tools.sh; need_python"])
            .current_dir(REPOSITORY)
            .status()
            .unwrap()
            .success()
    };
    assert!(
        IS_INSTALLED.get_or_init(install),
        "cannot make the tests' Python environment"
    );

    let mut command = Command::new(Path::new(REPOSITORY).join(".dev/python/bin").join(program));
    command.current_dir(REPOSITORY);
    command
}

/// A program that runs beside a test. It ends, with all that it started, when this is dropped.
pub struct BackgroundProcess(Child);

impl BackgroundProcess {
    pub fn start(command: &mut Command) -> Self {
        match command.process_group(0).spawn() {
            Ok(child) => Self(child),
            Err(error) => panic!("{command:?}: {error}; scripts/test installs what the tests need"),
        }
    }

    /// Sends a signal, such as `INT`, to the program and all that it started.
    pub fn signal(&self, name: &str) -> std::io::Result<ExitStatus> {
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} -- -{}", self.0.id())])
            .status()
    }
}

impl Drop for BackgroundProcess {
    fn drop(&mut self) {
        if self.signal("KILL").is_ok() {
            let _ = self.0.wait();
        }
    }
}

/// The exit code, standard output and standard error of a program that has ended.
#[derive(Debug)]
pub struct ProgramOutput {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// Runs a program off the test's thread, which may have a proxy or a mock to serve.
pub async fn run(mut command: Command) -> ProgramOutput {
    let output = tokio::task::spawn_blocking(move || command.output())
        .await
        .unwrap()
        .unwrap();
    ProgramOutput {
        code: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs `staffctl` in the system's folder, where a test can put files for it.
pub async fn staffctl(system: &System, arguments: &[&str]) -> ProgramOutput {
    let mut command = system.command("staffctl");
    command.args(arguments).current_dir(system.folder.path());
    run(command).await
}
