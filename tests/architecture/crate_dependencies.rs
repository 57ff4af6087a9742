//! Which crate may depend on which.

use std::{collections::BTreeSet, process::Command};

use crate::workspace;

/// Each may depend only on those before it.
const LIBRARIES: [&str; 12] = [
    "staffrelay-shared-kernel",
    "staffrelay-text-rules",
    "staffrelay-api-types",
    "staffrelay-contracts",
    "staffrelay-client",
    "staffrelay-migrations",
    "staffrelay-unit-of-work",
    "staffrelay-sheet",
    "staffrelay-http-server",
    "staffrelay-web",
    "staffrelay-operations",
    "staffrelay-service-host",
];

/// The names of all that a package is built from, at any depth, and its own.
fn dependencies(package: &str) -> BTreeSet<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--edges=normal", "--prefix=none"])
        .args(["--package", package])
        .current_dir(workspace::root())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .filter_map(|line| line.split(' ').next())
        .map(str::to_owned)
        .collect()
}

fn assert_lacks(packages: &[&str], forbidden: &[&str]) {
    for package in packages {
        let used = dependencies(package);
        for name in forbidden {
            assert!(!used.contains(*name), "{package} depends on {name}");
        }
    }
}

#[test]
fn the_libraries_depend_one_way() {
    let folders = workspace::crates_in(&["crates", "crates/platform", "."]);
    assert_eq!(folders.len(), LIBRARIES.len(), "list each library here");

    for (index, library) in LIBRARIES.iter().enumerate() {
        assert_lacks(&[library], &LIBRARIES[index + 1..]);
    }
}

#[test]
fn the_kernel_and_the_unit_of_work_know_nothing_of_http() {
    let packages = [
        "staffrelay-shared-kernel",
        "staffrelay-unit-of-work",
        "staffrelay-sheet",
    ];
    assert_lacks(&packages, &["axum"]);
}

#[test]
fn the_applications_need_neither_a_database_nor_a_broker() {
    assert_lacks(&["desk", "staffctl"], &["sea-orm", "sqlx", "lapin"]);
}

#[test]
fn no_service_or_application_depends_on_another() {
    let programs: Vec<_> = workspace::crates_in(&["services", "apps"])
        .iter()
        .map(|folder| folder.file_name().unwrap().to_str().unwrap().to_owned())
        .collect();

    for program in &programs {
        let used = dependencies(program);
        let used_programs: Vec<_> = programs
            .iter()
            .filter(|name| used.contains(*name))
            .collect();
        assert_eq!(used_programs, [program]);
    }
}
