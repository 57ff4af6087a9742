//! No file makes the readers of headers, cells and dates panic, and no date leaves the calendar
//! that is allowed.

use std::ops::Range;

use api_types::values::{Day, Name};
use chrono::{Datelike, NaiveDate};
use fastrand::Rng;
use staffrelay_sheet::{
    Cells, Choices, Column, DateOrder, Directory, Form, Layout, Settings, Source, Table, names,
};

const FORM: Form = Form {
    layout: Layout {
        columns: &[
            Column {
                field: "tag",
                aliases: &["tagno", "id"],
            },
            Column {
                field: "name",
                aliases: &[],
            },
            Column {
                field: "person",
                aliases: &["user"],
            },
            Column {
                field: "day",
                aliases: &["date"],
            },
        ],
        keys: &["tag"],
        dates: &["day"],
    },
    groups: &[("who", &["person", "name"])],
    contextual_headers: &[["name", "id", "user"]],
    has_custom_fields: true,
};
const TODAY: NaiveDate = NaiveDate::from_ymd_opt(2026, 6, 1).unwrap();

/// What files are made of, with `|` between.
const FRAGMENTS: &str = "tag|Tag #|ID|name|user|date|day|custom.|[Required]|Total|\
                         ,|,|,|;|\t|\n|\n|\r|\"|'|=| |/|-|.|:|T|(|)|<|>|@|\\|#|E+|\
                         0|00|1|12|13|29|31|99|2024|9999|+1|th|Feb|Sept|Mon|\
                         年|é|İ|田|\u{a0}|\u{feff}|Jr.|van";

/// Those of the fragments that dates are made of.
const DATE_FRAGMENTS: Range<usize> = 35..50;

/// Joins fewer than `limit` random fragments.
fn noise(rng: &mut Rng, fragments: &[&str], limit: usize) -> String {
    (0..rng.usize(..limit))
        .map(|_| fragments[rng.usize(..fragments.len())])
        .collect()
}

fn random_file(rng: &mut Rng, fragments: &[&str]) -> String {
    let mut file = if rng.bool() {
        noise(rng, fragments, 20)
    } else {
        "tag,day,name,custom.x".to_owned()
    };

    for _ in 0..20 {
        let part = |rng: &mut Rng| *rng.choice(&fragments[DATE_FRAGMENTS]).unwrap();
        let parts = [part(rng), part(rng), part(rng)];
        let date = parts.join(rng.choice(["/", "-", ".", " ", ""]).unwrap());
        let mut cell = |start: &str| {
            let rest = noise(rng, fragments, 5).replace('"', "\"\"");
            format!("\"{start}{rest}\"")
        };
        file += &format!("\n{},{},{}", cell("1"), cell(&date), cell(""));
    }
    file + &noise(rng, fragments, 12)
}

/// Puts a row through each kind of reader, and gives its date.
fn read_row(cells: &mut Cells<'_>) -> Option<Day> {
    let name = cells.text("name").unwrap_or_default();
    let (first, _) = names::split(name);
    let mut directory = Directory::default();
    directory.want(name);
    directory.add(1, None, Some(&name.to_lowercase()), Some(&first));
    let _ = directory.agree_on(&[name]);

    let _: Option<Name> = cells.identifier("tag");
    cells.custom_fields();
    cells.date("day").or(cells.end_date("day"))
}

#[test]
fn random_files_are_read_or_refused() {
    let fragments: Vec<&str> = FRAGMENTS.split('|').collect();
    let orders = [
        None,
        Some(DateOrder::Dmy),
        Some(DateOrder::Mdy),
        Some(DateOrder::Ymd),
    ];
    let seeds = std::env::var("NOISE_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());

    let mut dates_read = 0;
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let file = random_file(rng, &fragments);
        let mut map = Vec::new();
        if rng.bool() {
            map.push(format!("who:{}", noise(rng, &fragments, 2)));
        }
        let settings = Settings {
            order: rng.choice(orders).unwrap(),
            today: TODAY,
            date_at: &|instant| instant.date_naive(),
            required: &[],
        };

        let source = Source::csv(file.into_bytes(), encoding_rs::UTF_8).unwrap();
        let choices = Choices::read(&FORM, &map, &[]).unwrap();
        let Ok(table) = Table::read(source, &FORM, &choices, &settings) else {
            continue;
        };
        let mut pass = table.pass();
        while let Some(checked) = pass.check_next(read_row) {
            if let Some(Day(day)) = checked.line.and_then(|line| line.row) {
                assert!((1900..=2999).contains(&day.year()), "seed {seed}");
                dates_read += 1;
            }
        }
    }
    assert!(dates_read > 10, "{dates_read}");
}
