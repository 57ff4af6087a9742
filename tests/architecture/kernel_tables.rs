//! Only the kernel names its tables and its internal functions, so that it can change them.
//!
//! Other SQL may use what the kernel's `sql/public.sql` defines. A released migration cannot be
//! edited, so the migrations are checked by their outcome, in the system tests.

use std::{collections::BTreeSet, fs, path::Path};

use crate::{source::Crate, workspace};

const KERNEL: &str = "crates/shared-kernel";

fn words(sql: &str) -> Vec<&str> {
    sql.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
        .collect()
}

/// The kernel's tables, views and functions that a file creates or changes.
fn defined_in(file: &Path) -> BTreeSet<String> {
    let sql = fs::read_to_string(file).unwrap();
    words(&sql)
        .windows(2)
        .filter(|pair| ["TABLE", "VIEW", "FUNCTION", "EXISTS"].contains(&pair[0]))
        .map(|pair| pair[1].to_owned())
        .filter(|name| name.starts_with("outbox_") || name.starts_with("inbox_"))
        .collect()
}

fn internal_names() -> BTreeSet<String> {
    let kernel = workspace::root().join(KERNEL);
    let public = defined_in(&kernel.join("sql/public.sql"));
    workspace::files(&kernel, "sql")
        .iter()
        .flat_map(|file| defined_in(file))
        .filter(|name| !public.contains(name))
        .collect()
}

#[test]
fn no_other_crate_names_the_kernels_tables_or_internal_functions() {
    let internal = internal_names();
    assert!(internal.contains("outbox_messages"), "{internal:?}");

    let mut faults = Vec::new();
    for folder in workspace::product_crates() {
        if folder.ends_with(KERNEL) {
            continue;
        }
        for module in Crate::read(&folder.join("src")).modules.values() {
            // Two metrics have the names of tables, so a literal that is only a name is no SQL.
            let statements = module
                .string_literals
                .iter()
                .filter(|text| text.contains(' '));
            for word in statements.flat_map(|sql| words(sql)) {
                if internal.contains(word) {
                    faults.push(format!(
                        "{} names {word}",
                        workspace::relative(&module.file)
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
