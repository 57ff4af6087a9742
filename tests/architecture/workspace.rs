//! Finding the workspace's crates and files.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub fn root() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    root.canonicalize().unwrap()
}

/// A path as it is written in messages.
pub fn relative(path: &Path) -> String {
    path.strip_prefix(root()).unwrap().display().to_string()
}

/// The files and folders directly in a folder, in the order of their names.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

/// The files with this extension, at any depth.
pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in entries(folder) {
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|actual| actual == extension) {
            found.push(path);
        }
    }
    found
}

/// The folders of the crates in some of the workspace's folders.
pub fn crates_in(parents: &[&str]) -> Vec<PathBuf> {
    parents
        .iter()
        .flat_map(|parent| entries(&root().join(parent)))
        .filter(|folder| folder.join("Cargo.toml").exists())
        .collect()
}

/// The crates that users run or depend on.
pub fn product_crates() -> Vec<PathBuf> {
    crates_in(&["crates", "crates/platform", "services", "apps"])
}
