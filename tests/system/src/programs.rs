//! Which build of the programs runs.

use std::{path::PathBuf, process::Command};

#[derive(Clone)]
pub enum Programs {
    /// One binary that runs the program which its first argument names.
    Launcher(PathBuf),
    /// The real binaries, in the folder of the program that is running.
    Beside,
    /// The released commit's binaries, which `scripts/lib/release.sh` builds.
    Released,
}

impl Programs {
    fn path(&self, program: &str) -> PathBuf {
        match self {
            Self::Launcher(launcher) => launcher.clone(),
            Self::Beside => std::env::current_exe()
                .expect("a path")
                .with_file_name(program),
            Self::Released => {
                let folder = std::env::var_os("STAFFRELAY_RELEASED_BIN")
                    .expect("STAFFRELAY_RELEASED_BIN to name the released programs");
                PathBuf::from(folder).join(program)
            }
        }
    }

    /// A program, with none of the caller's own settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.path(program));
        if matches!(self, Self::Launcher(_)) {
            command.arg(program);
        }

        command.env_clear();
        if let Some(trusted_roots) = std::env::var_os("SSL_CERT_FILE") {
            command.env("SSL_CERT_FILE", trusted_roots);
        }
        command
    }
}
