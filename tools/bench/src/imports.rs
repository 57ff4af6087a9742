//! Whether an import's time and memory grow faster than its file, and what the worst files cost.

use std::time::Instant;

use chrono::NaiveDate;
use futures_util::future::join_all;
use rust_xlsxwriter::{Format, Workbook};
use system_tests::EMPLOYEE;

use crate::{
    fixture::{Fixture, wait_for_none},
    samples::{Measure, Samples, Size},
};

/// Every manager comes later in the file than their reports.
pub fn staff_file(rows: usize) -> String {
    let row = |n: usize| {
        let manager = if n == 1 {
            String::new()
        } else {
            format!("{}@example.com", n.div_ceil(8))
        };
        format!(
            "{n:06},Ada,Müller,{n}@example.com,Engineer,D{},{manager},2020-01-06\n",
            n % 20
        )
    };
    let header =
        "Employee ID,First Name,Last Name,Work Email,Job Title,Department,Manager,Hire Date\n";
    let lines: String = (1..=rows).rev().map(row).collect();
    format!("{header}{lines}")
}

pub async fn measure(samples: &mut Samples) {
    for (size, rows) in [(Size::Small, 5000), (Size::Large, 50_000)] {
        let fixture = Fixture::new().await;
        let file = staff_file(rows);
        fixture.vacuum_and_checkpoint().await;
        let service = fixture.system.start(EMPLOYEE).await;
        let started = Instant::now();
        assert_eq!(
            service.upload("/api/employees/import", file).await.ok()["created"],
            rows
        );
        samples.add(
            Measure::ImportSeconds(size),
            started.elapsed().as_secs_f64(),
        );
        samples.add(Measure::ImportMemory(size), service.peak_mebibytes());
    }
}

pub async fn nightly(samples: &mut Samples) {
    let fixture = Fixture::new().await;
    let file = staff_file(20_000);
    fixture.vacuum_and_checkpoint().await;
    let service = fixture.system.start(EMPLOYEE).await;
    for (measure, outcome) in [
        (Measure::NightlyFirstSeconds, "created"),
        (Measure::NightlySyncSeconds, "unchanged"),
    ] {
        let started = Instant::now();
        assert_eq!(
            service
                .upload("/api/employees/import?sync=true", file.clone())
                .await
                .ok()[outcome],
            20_000
        );
        samples.add(measure, started.elapsed().as_secs_f64());
        // A night passes between the two, so the first one's events are sent by then.
        wait_for_none(fixture.db(), "outbox_messages WHERE unsent").await;
        fixture.vacuum_and_checkpoint().await;
    }
}

/// The same rows as the large CSV file, with dates as dates.
pub async fn workbook(samples: &mut Samples) {
    let mut book = Workbook::new();
    let date = Format::new().set_num_format("yyyy-mm-dd");
    let sheet = book.add_worksheet();
    for (row, line) in (0..).zip(staff_file(50_000).lines()) {
        for (column, cell) in (0..).zip(line.split(',')) {
            let written = match cell.parse::<NaiveDate>() {
                Ok(day) => sheet.write_datetime_with_format(row, column, day, &date),
                Err(_) => sheet.write(row, column, cell),
            };
            written.expect("a cell");
        }
    }
    let fixture = Fixture::new().await;
    let file = book.save_to_buffer().expect("a workbook");
    fixture.vacuum_and_checkpoint().await;
    let service = fixture.system.start(EMPLOYEE).await;
    let started = Instant::now();
    assert_eq!(
        service
            .upload_workbook("/api/employees/import", file)
            .await
            .ok()["created"],
        50_000
    );
    samples.add(Measure::WorkbookSeconds, started.elapsed().as_secs_f64());
    samples.add(Measure::WorkbookMemory, service.peak_mebibytes());
}

/// One replica's peak over Excel's empty columns, a flood of commas, and twelve files of 46 MiB at
/// once.
pub async fn hostile(samples: &mut Samples) {
    let fixture = Fixture::new().await;
    let service = fixture.system.start(EMPLOYEE).await;
    let path = "/api/employees/import";
    let widened = |rows: usize, padding: &str| {
        staff_file(rows)
            .lines()
            .map(|line| format!("{line}{padding}\n"))
            .collect::<String>()
    };
    assert_eq!(
        service
            .upload(path, widened(3000, &",".repeat(16_376)))
            .await
            .ok()["created"],
        3000
    );
    assert_eq!(
        service
            .upload(path, format!("email{}", ",".repeat(20 << 20)))
            .await
            .status,
        413
    );

    let large = widened(100_000, &format!(",{}", "x".repeat(400)));
    let upload = async |tenant: u8| {
        service
            .with("x-tenant-id", &tenant.to_string())
            .upload(path, large.clone())
            .await
            .status
    };
    let statuses = join_all((2..14).map(upload)).await;
    assert!(
        statuses.contains(&200) && statuses.iter().all(|status| [200, 503].contains(status)),
        "{statuses:?}"
    );
    samples.add(Measure::HostileImportMemory, service.peak_mebibytes());
}
