//! Questions about the past, and searches, among few employees and among many.

use system_tests::EMPLOYEE;

use crate::{
    fixture::Fixture,
    requests::median_milliseconds,
    rows,
    samples::{Measure, Page, Samples, Size},
};

/// Ten years of starts. One in five has left, one in three has moved twice, and one in twenty has a
/// letter such as ø.
const CAREERS: &str = "
    UPDATE employees
    SET start_date = current_date - abs(hashtext(email)) % 3650;

    UPDATE employees
    SET status = 'Terminated', last_day = least(start_date + 400, current_date)
    WHERE hashtext(number_key) % 5 = 0;

    UPDATE employees
    SET search_text = replace(search_text, 'ü', CASE department WHEN 'D1' THEN 'ø' ELSE 'u' END);

    UPDATE employees
    SET version = 3
    WHERE hashtext(search_text) % 3 = 0;

    INSERT INTO history (
        tenant_id, aggregate_id, version, at_utc, user_id, correlation_id, action, changes
    )
    SELECT 1, id, step, now() - (current_date - start_date) * interval '1 day' / step,
           'hr-desk', 'bench',
           CASE step WHEN 1 THEN 'EmployeeCreated' ELSE 'EmployeeUpdated' END,
           jsonb_build_object(
               'jobTitle', jsonb_build_object('from', 'Junior', 'to', job_title),
               'department', jsonb_build_object('from', 'D0', 'to', department)
           )
    FROM employees, generate_series(1, version) step";

pub async fn measure(samples: &mut Samples) {
    let a_year_ago = chrono::Utc::now().date_naive() - chrono::Days::new(365);
    for (size, employees) in [(Size::Small, 10_000), (Size::Large, 100_000)] {
        let fixture = Fixture::new().await;
        fixture
            .db()
            .execute(&rows::employees(&format!(
                "generate_series(1, {employees})"
            )))
            .await;
        fixture.db().execute(CAREERS).await;
        fixture.db().execute("VACUUM FULL").await;
        fixture.vacuum_and_checkpoint().await;
        let service = fixture.system.start(EMPLOYEE).await;
        for (page, path, times) in [
            (Page::Everyone, "/api/employees", 200),
            (
                Page::AsOf,
                &format!("/api/employees?asOf={a_year_ago}"),
                200,
            ),
            (Page::ByName, "/api/employees?sort=name", 200),
            (Page::Headcount, "/api/reports/headcount", 9),
            (
                Page::DepartmentHeadcount,
                "/api/reports/headcount?department=D7",
                9,
            ),
            // It matches nobody, so every row is read.
            (Page::Search, "/api/employees?q=muller%20soren", 9),
        ] {
            samples.add(
                Measure::Page(page, size),
                median_milliseconds(&service, path, times).await,
            );
        }
    }
}
