//! Whether an import's time and memory grow faster than its file.

use std::time::Instant;

use staffrelay_system_tests::EMPLOYEE;

use crate::{
    report::{Measure, Samples, Size},
    site::Site,
};

/// Every manager comes later in the file than their reports.
fn staff_file(rows: usize) -> String {
    let row = |n: usize| {
        let manager = if n == 1 { String::new() } else { format!("{}@example.com", n.div_ceil(8)) };
        format!("{n:06},Ada,Müller,{n}@example.com,Engineer,D{},{manager},2020-01-06\n", n % 20)
    };
    let header = "Employee ID,First Name,Last Name,Work Email,Job Title,Department,Manager,Hire Date\n";
    (1..=rows).rev().map(row).fold(header.to_owned(), |file, row| file + &row)
}

pub async fn measure(samples: &mut Samples) {
    for (size, rows) in [(Size::Small, 5000), (Size::Large, 50_000)] {
        let (site, file) = (Site::new().await, staff_file(rows));
        site.rest().await;
        let (service, started) = (site.system.start(EMPLOYEE).await, Instant::now());
        assert_eq!(service.upload("/api/employees/import", file).await.ok()["created"], rows);
        samples.add(Measure::ImportSeconds(size), started.elapsed().as_secs_f64());
        samples.add(Measure::ImportMemory(size), service.peak_mebibytes());
    }
}
