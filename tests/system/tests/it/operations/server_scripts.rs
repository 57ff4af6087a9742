//! The scripts that get the servers: their installation, and their own line ends.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use tempfile::TempDir;
use test_support::wait_for;

use crate::support::{processes::run, system::REPOSITORY};

/// Stands in for micromamba. It makes the program that is looked for first, and the rest when the
/// test lets it.
const INSTALLER: &str = r#"#!/usr/bin/env bash
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && install -m 755 /dev/null "$2/bin/initdb"
echo started >>"$FOLDER/installations"
[ -z "$IS_INTERRUPTED" ] || exit 130
until [ -e "$FOLDER/go-on" ] || [ ! -d "$FOLDER" ]; do sleep 0.05; done
touch "$2/bin/postgres"
"#;

/// Succeeds if the installation that it is given is whole.
fn first_run(folder: &Path) -> Command {
    let script = r#"
        . scripts/lib/programs.sh
        tools=$FOLDER/servers PATH=$FOLDER:$PATH SERVERS_POSTGRES=14
        eval "real_$(declare -f take_lock)"
        take_lock() { echo waits >>"$FOLDER/locks"; real_take_lock; }
        need chosen_postgres
        test -e "$postgres_bin/postgres""#;
    let mut command = Command::new("bash");
    command
        .args(["-ec", script])
        .current_dir(REPOSITORY)
        .env("FOLDER", folder);
    command
}

#[tokio::test]
async fn an_installation_that_was_interrupted_or_is_under_way_is_not_taken_for_a_whole_one() {
    let folder = TempDir::new().unwrap();
    let file = |name: &str| folder.path().join(name);
    let lines = |name: &str| {
        fs::read_to_string(file(name))
            .unwrap_or_default()
            .lines()
            .count()
    };
    fs::write(file("micromamba"), INSTALLER).unwrap();
    fs::set_permissions(file("micromamba"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut interrupted = first_run(folder.path());
    interrupted.env("IS_INTERRUPTED", "true");
    assert_eq!(run(interrupted).await.code, 130);

    let first = tokio::spawn(run(first_run(folder.path())));
    wait_for(2, async || lines("installations")).await;
    let second = tokio::spawn(run(first_run(folder.path())));
    wait_for(3, async || lines("locks")).await;
    fs::write(file("go-on"), "").unwrap();
    for finished in [first.await.unwrap(), second.await.unwrap()] {
        assert_eq!(finished.code, 0, "{}", finished.err);
    }
    assert_eq!(lines("installations"), 2);
}

#[tokio::test]
async fn git_on_windows_checks_scripts_and_sql_out_with_lf() {
    let folder = TempDir::new().unwrap();
    let script = r#"
        git init --quiet &&
            cp -R "$0"/{.gitattributes,scripts,migrations,deploy} . &&
            git add .
        git -c core.autocrlf=true checkout-index --all --prefix=windows/
        diff -r scripts windows/scripts &&
            diff -r migrations windows/migrations &&
            diff -r deploy windows/deploy"#;
    let mut command = Command::new("bash");
    command
        .args(["-ec", script, REPOSITORY])
        .current_dir(&folder);
    let finished = run(command).await;
    assert_eq!(finished.code, 0, "{}", finished.err);
}
