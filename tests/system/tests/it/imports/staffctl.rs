//! `staffctl import`: its advice, which must work as it is pasted, and its report.

use rust_xlsxwriter::Workbook;
use system_tests::System;

use crate::support::{
    company::Company,
    imports::{STAFF_IMPORT, inventory, staff},
    processes::{ProgramOutput, run},
};

/// Imports a file with `flags` as a shell reads them.
async fn import(system: &System, kind: &str, file: impl AsRef<[u8]>, flags: &str) -> ProgramOutput {
    std::fs::write(system.folder.path().join("file"), file).unwrap();
    let staffctl = system.command("staffctl");
    let mut shell = std::process::Command::new("sh");
    shell.env_clear().envs(
        staffctl
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    shell
        .arg("-c")
        .arg(format!("\"$0\" \"$@\" import {kind} file {flags}"));
    shell.arg(staffctl.get_program()).args(staffctl.get_args());
    shell.current_dir(system.folder.path());
    run(shell).await
}

/// The line of advice that has these words.
#[track_caller]
fn advised<'a>(refusal: &'a ProgramOutput, words: &str) -> &'a str {
    assert_eq!(refusal.code, 1, "{}{}", refusal.out, refusal.err);
    let line = refusal
        .out
        .lines()
        .find(|line| line.starts_with("  --") && line.contains(words));
    line.unwrap_or_else(|| panic!("no advice with `{words}` in {}", refusal.out))
}

#[track_caller]
fn assert_says(finished: &ProgramOutput, code: i32, expected: &[&str]) {
    let out = finished
        .out
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let says_all = expected.iter().all(|words| out.contains(words));
    assert!(
        finished.code == code && says_all,
        "{}: {}{}",
        finished.code,
        finished.out,
        finished.err
    );
}

#[tokio::test]
async fn advice_works_as_it_is_pasted_into_a_shell() {
    let company = Company::running().await;
    let mut book = Workbook::new();
    book.add_worksheet()
        .set_name("Notes")
        .unwrap()
        .write(0, 0, "Exported for the auditors")
        .unwrap();
    let rows = [
        [
            "Employee ID",
            "First Name",
            "Last Name",
            "Manager ID",
            "Manager Name",
        ],
        ["1", "Ada", "Byron", "", ""],
        ["2", "Bo", "Lind", "M-70", "Ada Byron"],
        ["3", "Cy", "Okoro", "M-71", "Bo Lind"],
    ];
    book.add_worksheet()
        .set_name("R&D's $taff")
        .unwrap()
        .write_row_matrix(0, 0, rows)
        .unwrap();

    let file = book.save_to_buffer().unwrap();
    let first = import(&company, "employees", &file, "").await;
    let sheet = advised(&first, "--sheet");
    let second = import(&company, "employees", &file, sheet).await;
    assert!(!second.out.contains("--skip-invalid"), "{}", second.out);

    let flags = format!("{sheet} {}", advised(&second, "Manager Name"));
    assert_says(
        &import(&company, "employees", &file, &flags).await,
        0,
        &["Ignored sheets: Notes", "3 created"],
    );
    assert_eq!(staff(&company.hr, "managerId").await, ["", "1", "2"]);

    let file = "Tag,Name,Category,Status\n\
                L-1,X1,Laptop,Bo's shelf: a=b\n\
                L-2,X1,Laptop,Bo's shelf: a=b\n";
    let refusal = import(&company, "assets", file, "").await;
    assert_says(&refusal, 1, &["2, 3 (2 rows) Status"]);
    assert_says(
        &import(&company, "assets", file, advised(&refusal, "=Unavailable")).await,
        0,
        &["2 created"],
    );
    assert_eq!(
        inventory(&company.hr, &company.it, "status").await,
        ["Unavailable"; 2]
    );

    for flag in ["status=A", "status:A", "status:A=B:C"] {
        assert_eq!(
            import(&company, "assets", file, &format!("--map-value {flag}"))
                .await
                .code,
            2,
            "{flag}"
        );
    }
}

#[tokio::test]
async fn skipping_is_advised_only_where_it_is_safe_and_equal_errors_are_one_line() {
    let company = Company::running().await;
    let file = |bad_rows: usize| {
        let row = |number| {
            format!(
                "{number},Ada,{}\n",
                if number < bad_rows {
                    "soonish"
                } else {
                    "2020-01-06"
                }
            )
        };
        format!(
            "Employee ID,First Name,Hire Date\n{}",
            (0..40).map(row).collect::<String>()
        )
    };
    let few = import(&company, "employees", file(2), "").await;
    assert_says(
        &few,
        1,
        &[
            "2, 3 (2 rows) Hire Date",
            "--skip-invalid takes the good rows",
        ],
    );

    let most = import(&company, "employees", file(35), "").await;
    assert_says(&most, 1, &["2, 3, 4, 5, 6, … (35 rows) Hire Date"]);
    assert!(
        !most.out.contains("--skip-invalid") && !most.out.contains(" more\n"),
        "{}",
        most.out
    );
    assert_eq!(most.out.matches("soonish").count(), 1, "{}", most.out);
}

#[tokio::test]
async fn a_sync_lists_the_missing_needs_force_for_many_and_shows_plans_with_their_day() {
    let company = Company::running().await;
    let file = |people: usize, status: &str| {
        let rows: String = (0..people)
            .map(|number| format!("{number},P{number},{status}\n"))
            .collect();
        format!("Employee ID,First Name,Status\n{rows}")
    };
    company
        .hr
        .upload(STAFF_IMPORT, file(8, "Active"))
        .await
        .ok();

    let leavers = file(7, "Inactive");
    assert_eq!(
        advised(
            &import(&company, "employees", &leavers, "--dry-run --sync").await,
            "--force"
        ),
        "  --force"
    );

    let preview = import(&company, "employees", &leavers, "--sync --dry-run --force").await;
    assert_says(
        &preview,
        0,
        &[
            "P6 (6) status Active Terminated",
            "NOT IN THE FILE 7 P7",
            "1 not in the file",
        ],
    );
    assert_eq!(staff(&company.hr, "status").await, ["Active"; 8]);
    assert_says(
        &import(&company, "employees", &leavers, "--sync --force").await,
        0,
        &["7 updated"],
    );

    let moved = "Moves for spring\n\
                 Employee ID,Department,Effective Date\n\
                 7,Finance,2090-03-01\n";
    let expected = [
        "Finance (a plan, effective 2090-03-01)",
        "; 1 planned",
        "The header is in row 2",
    ];
    assert_says(
        &import(&company, "employees", moved, "--dry-run").await,
        0,
        &expected,
    );
    assert_says(
        &import(&company, "assets", "Tag\nL-1\n", "--sync").await,
        1,
        &["sync", "Nothing was imported"],
    );
}
