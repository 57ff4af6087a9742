//! PostgreSQL's own log, which no erasure reaches. Each text about a person holds `MARK`, which
//! must never get there.

use std::process::{Command, Stdio};

use reqwest::Url;
use serde_json::json;
use system_tests::{Answer, EMPLOYEE, RECRUITMENT, id};
use tempfile::TempDir;
use test_support::{TestDatabase, wait_for};
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    imports::STAFF_IMPORT,
    system::{REPOSITORY, new_system},
};

const MARK: &str = "zqx";
/// `scripts/servers` starts a server with `terse`.
const DEFAULT_SETTINGS: &[&str] = &["log_error_verbosity = 'default'"];

/// A server of one test's own.
struct Postgres {
    url: String,
    folder: TempDir,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Superuser,
    Owner,
}

impl Postgres {
    fn start() -> Self {
        let mut server = Self {
            url: String::new(),
            folder: TempDir::new().unwrap(),
        };
        assert!(server.run("start-postgres-alone"));
        let urls = server.file("urls");
        let url = urls
            .lines()
            .find_map(|line| line.strip_prefix("export TEST_DATABASE_URL="))
            .unwrap();
        url.trim_matches('\'').clone_into(&mut server.url);
        server
    }

    fn run(&self, step: &str) -> bool {
        let mut servers = Command::new("scripts/servers");
        servers
            .current_dir(REPOSITORY)
            .arg(step)
            .arg(self.folder.path());
        servers
            .stdin(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
    }

    fn file(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.path().join(name)).unwrap()).into_owned()
    }

    /// The services connect in this role. The test's own connections stay the superuser's.
    async fn company(&self, role: Role, settings: &[&str]) -> Company {
        let mut system = new_system().await;
        for database in &mut system.databases {
            *database = TestDatabase::create_on(&self.url, "").await;
            let name = database.name.clone();
            for setting in settings {
                database
                    .execute(&format!("ALTER DATABASE {name} SET {setting}"))
                    .await;
            }

            if role == Role::Owner {
                database
                    .execute(&format!("CREATE ROLE {name} LOGIN PASSWORD 'owner'"))
                    .await;
                database
                    .execute(&format!("ALTER DATABASE {name} OWNER TO {name}"))
                    .await;
                let mut url = Url::parse(&database.url).unwrap();
                url.set_username(&name).unwrap();
                url.set_password(Some("owner")).unwrap();
                database.url = url.into();
            }
        }
        Company::running_on(system).await
    }

    #[track_caller]
    fn assert_log_names_nobody(&self) {
        let log = self.file("postgres.log").to_lowercase();
        assert_eq!(
            Vec::from_iter(log.lines().filter(|line| line.contains(MARK)).take(5)),
            [""; 0]
        );
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if !self.run("stop") {
            eprintln!(
                "could not stop the PostgreSQL in {}",
                self.folder.path().display()
            );
        }
    }
}

/// Sends a request while another transaction has taken a unique value, which no check before the
/// write can see.
async fn racing(db: &TestDatabase, rival: &str, request: impl Future<Output = Answer>) -> Answer {
    let mut rival = db.hold(rival).await;
    let commit = async {
        // The service's background tasks also wait for each other, so only a wait for the rival
        // shows the request.
        let pid: i32 = sqlx::query_scalar("SELECT pg_backend_pid()")
            .fetch_one(&mut *rival)
            .await
            .unwrap();
        let waiting = format!("pg_stat_activity WHERE {pid} = ANY (pg_blocking_pids(pid))");
        wait_for(true, async || db.count(&waiting).await > 0).await;
        rival.commit().await.unwrap();
    };
    let (answer, ()) = tokio::join!(request, commit);
    answer
}

/// A statement that gives a record a value which starts with the mark. It spells the mark
/// backwards, since the test's own statements are logged too.
fn taking(table: &str, column: &str, record: &str, rest_of_value: &str) -> String {
    format!(
        "UPDATE {table}
         SET {column} = reverse('xqz') || '{rest_of_value}'
         WHERE id = '{}'",
        id(record)
    )
}

async fn repeat_employees(company: &Company) {
    let hr = &company.hr;
    let db = &company.databases[EMPLOYEE];

    let person = |number: &str| json!({"firstName": MARK, "employeeNumber": number});
    let keys = json!({
        "employeeNumber": "zqx1",
        "email": "zqx@work.example",
        "personalEmail": "zqx@home.example",
    });
    let first = hr.create("employees", person("zqx0")).await;
    let second = hr.create("employees", person("zqx2")).await;
    hr.patch(&first, keys.clone()).await.ok();

    for (field, code) in [
        ("employeeNumber", "duplicate_employee_number"),
        ("email", "duplicate_email"),
        ("personalEmail", "duplicate_personal_email"),
    ] {
        let mut new = person("zqx3");
        new[field] = keys[field].clone();
        assert_eq!(hr.post("/api/employees", new).await.refusal(), (409, code));
        let answer = hr.patch(&second, json!({field: keys[field]})).await;
        assert_eq!(answer.refusal(), (409, code));
    }

    let plan = json!({
        "action": "Update",
        "effectiveOn": in_days(0),
        "changes": {"employeeNumber": "zqx1"},
    });
    hr.act_with(&second, "plans", plan).await;
    assert_eq!(hr.get(&second).await.ok()["employeeNumber"], "zqx2");

    let rival =
        |column: &str, rest_of_value: &str| taking("employees", column, &first, rest_of_value);
    let created = racing(
        db,
        &rival("number_key", "4"),
        hr.post("/api/employees", person("zqx4")),
    )
    .await;
    assert_eq!(created.refusal(), (409, "duplicate_employee_number"));

    let changed = racing(
        db,
        &rival("number_key", "5"),
        hr.patch(&second, json!({"employeeNumber": "zqx5"})),
    )
    .await;
    assert_eq!(changed.refusal(), (409, "duplicate_employee_number"));

    for (number, rest) in [("zqx6", "@new.example"), ("zqx2", "@changed.example")] {
        let file = format!(
            "employeeNumber,firstName,email\n\
             zqx7,zqx,\n\
             {number},zqx,zqx{rest}\n"
        );
        let imported = racing(db, &rival("email_key", rest), hr.upload(STAFF_IMPORT, file)).await;
        assert_eq!(imported.refusal(), (409, "duplicate_email"));
    }

    assert_eq!(db.count("employees").await, 2);
    assert_eq!(
        db.count("history WHERE action = 'EmployeeCreated'").await,
        2
    );
}

async fn repeat_candidates(company: &Company) {
    let recruiter = &company.recruiter;
    let db = &company.databases[RECRUITMENT];

    let person = |email: &str| json!({"firstName": MARK, "email": email});
    let first = recruiter
        .create("candidates", person("zqx@one.example"))
        .await;
    let second = recruiter
        .create("candidates", person("zqx@two.example"))
        .await;
    let rival = |rest_of_value: &str| taking("candidates", "email_key", &first, rest_of_value);
    for answer in [
        recruiter
            .post("/api/candidates", person("ZQX@one.example"))
            .await,
        recruiter.patch(&second, person("zqx@one.example")).await,
        racing(
            db,
            &rival("@three.example"),
            recruiter.post("/api/candidates", person("zqx@three.example")),
        )
        .await,
        racing(
            db,
            &rival("@four.example"),
            recruiter.patch(&second, person("zqx@four.example")),
        )
        .await,
    ] {
        assert_eq!(answer.refusal(), (409, "duplicate_email"));
    }
}

/// Each of these would break a constraint, or could not be stored or parsed, if it got as far as
/// the database.
async fn send_bad_input(company: &Company) {
    let hr = &company.hr;
    let it = &company.it;

    let employee = hr
        .create(
            "employees",
            json!({"firstName": MARK, "email": "zqx@bad.example"}),
        )
        .await;
    let nobody = Uuid::now_v7();
    for change in [
        json!({"managerId": id(&employee)}),
        json!({"managerId": nobody}),
        json!({"firstName": null}),
        json!({"lastName": "zqx\0"}),
        json!({"customFields": {"zqx\0": MARK}}),
        json!({"customFields": {"Note": "zqx\0"}}),
        json!({"employeeNumber": MARK.repeat(3000)}),
        json!({"startDate": MARK}),
    ] {
        assert_eq!(
            hr.patch(&employee, change.clone()).await.status,
            422,
            "{change}"
        );
    }

    for query in ["q=zqx%00", "cursor=zqx", "asOf=zqx", "managerId=zqx"] {
        assert!(
            (400..500).contains(&hr.get(&format!("/api/employees?{query}")).await.status),
            "{query}"
        );
    }

    hr.get("/api/employees?q=zqx%25%5C(&email=zqx@bad.example")
        .await
        .ok();
    let answer = hr
        .upload(
            STAFF_IMPORT,
            "email,firstName,manager\nzqx@file.example,zqx,zqx9\n",
        )
        .await;
    assert_eq!(answer.status, 422);

    let asset_request = json!({"employeeId": nobody, "category": "Chair", "note": MARK});
    assert_eq!(
        it.post("/api/asset-requests", asset_request).await.status,
        422
    );
}

async fn misbehave(company: &Company) {
    repeat_employees(company).await;
    repeat_candidates(company).await;
    send_bad_input(company).await;
    company.settle().await;
}

#[tokio::test]
async fn no_duplicate_race_or_bad_input_puts_a_person_in_a_default_log() {
    let postgres = Postgres::start();
    for role in [Role::Owner, Role::Superuser] {
        let company = postgres.company(role, DEFAULT_SETTINGS).await;
        misbehave(&company).await;
        postgres.assert_log_names_nobody();
    }

    // The same server does quote a duplicate that reaches it.
    let db = TestDatabase::create_on(&postgres.url, "").await;
    let twice = "SET log_error_verbosity = 'default';
                 CREATE TABLE words (word text UNIQUE);
                 INSERT INTO words
                 SELECT reverse('lortnoc')
                 FROM generate_series(1, 2)";
    assert!(sqlx::raw_sql(twice).execute(&db.pool).await.is_err());
    assert!(postgres.file("postgres.log").contains("(word)=(control)"));
}

#[tokio::test]
async fn a_server_that_logs_statements_gets_none_of_their_parameters() {
    let postgres = Postgres::start();
    let on_error = [
        "log_error_verbosity = 'verbose'",
        "log_parameter_max_length_on_error = -1",
    ];
    let always = [
        on_error[0],
        on_error[1],
        "log_statement = 'all'",
        "log_min_duration_statement = 0",
    ];

    for (role, settings) in [(Role::Owner, &on_error[..]), (Role::Superuser, &always)] {
        let company = postgres.company(role, settings).await;
        misbehave(&company).await;
        postgres.assert_log_names_nobody();

        // A pooler's other sessions run none of a service's settings.
        let fresh = TestDatabase::pool_at(&company.databases[EMPLOYEE].url);
        let changed = sqlx::query("SELECT $1::text, 1 / (random() * 0)::int")
            .bind(MARK)
            .execute(&fresh)
            .await;
        assert!(changed.is_err());
        postgres.assert_log_names_nobody();
    }

    assert!(
        postgres
            .file("postgres.log")
            .contains("INSERT INTO \"employees\"")
    );
}
