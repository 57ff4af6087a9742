//! No file makes the readers of headers, cells and dates panic, and no date leaves the calendar
//! that is allowed.

use chrono::{Datelike, NaiveDate};
use fastrand::Rng;
use staffrelay_sheet::{
    Choices, Column, DateOrder, Directory, Form, Layout, Settings, Source, Table, names,
};
use unit_of_work::values::Name;

const FORM: Form = Form {
    layout: Layout {
        columns: &[
            Column {
                field: "tag",
                also: &["tagno", "id"],
            },
            Column {
                field: "name",
                also: &[],
            },
            Column {
                field: "person",
                also: &["user"],
            },
            Column {
                field: "day",
                also: &["date"],
            },
        ],
        keys: &["tag"],
        dates: &["day"],
    },
    groups: &[("who", &["person", "name"])],
    beside: &[["name", "id", "user"]],
    has_custom_fields: true,
};
const PIECES: &str = "tag|Tag #|ID|name|user|date|day|custom.|[Required]|Total|,|,|,|;|\t|\n|\n|\r|\"|'|=| |/|-|.|:|T|(|)|<|>|@|\\|#|E+|0|00|1|12|13|29|31|99|2024|9999|+1|th|Feb|Sept|Mon|年|é|İ|田|\u{a0}|\u{feff}|Jr.|van";

fn noise(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..most))
        .map(|_| pieces[rng.usize(..pieces.len())])
        .collect()
}

#[test]
fn random_files_are_read_or_refused() {
    let pieces = PIECES.split('|').collect::<Vec<_>>();
    let today = NaiveDate::from_ymd_opt(2026, 6, 1).unwrap();
    let mut dates_read = 0;
    for seed in 0..std::env::var("NOISE_SEEDS").map_or(300, |seeds| seeds.parse().unwrap()) {
        let rng = &mut Rng::with_seed(seed);
        let mut file = if rng.bool() {
            noise(rng, &pieces, 20)
        } else {
            "tag,day,name,custom.x".to_owned()
        };
        for _ in 0..20 {
            let number = |rng: &mut Rng| *rng.choice(&pieces[35..50]).unwrap();
            let date = [number(rng), number(rng), number(rng)]
                .join(rng.choice(["/", "-", ".", " ", ""]).unwrap());
            let mut cell =
                |start: &str| format!("\"{start}{}\"", noise(rng, &pieces, 5).replace('"', "\"\""));
            file += &format!("\n{},{},{}", cell("1"), cell(&date), cell(""));
        }
        file += &noise(rng, &pieces, 12);
        let map: Vec<_> = rng
            .bool()
            .then(|| format!("who:{}", noise(rng, &pieces, 2)))
            .into_iter()
            .collect();
        let order = rng
            .choice([
                None,
                Some(DateOrder::Dmy),
                Some(DateOrder::Mdy),
                Some(DateOrder::Ymd),
            ])
            .unwrap();
        let source = Source::csv(file.into_bytes(), encoding_rs::UTF_8);
        let choices = Choices::read(&FORM, &map, &[]);
        let read = |cells: &mut staffrelay_sheet::Cells<'_>| {
            let name = cells.text("name").unwrap_or_default();
            let (first, _) = names::split(name);
            let mut directory = Directory::default();
            directory.want(name);
            directory.add(1, None, Some(&name.to_lowercase()), Some(&first));
            let _: (Option<Name>, _, _) = (
                cells.identifier("tag"),
                cells.custom_fields(),
                directory.agree_on(&[name]),
            );
            cells.date("day").or(cells.end_date("day"))
        };
        let settings = Settings {
            order,
            today,
            date_at: &|instant| instant.date_naive(),
            required: &[],
        };
        let table = Table::read(source.unwrap(), &FORM, &choices.unwrap(), &settings);
        let Ok(table) = table else { continue };
        let mut pass = table.pass();
        for day in
            std::iter::from_fn(|| pass.check_next(read)).filter_map(|checked| checked.line?.row)
        {
            assert!((1900..=2999).contains(&day.0.year()), "seed {seed}");
            dates_read += 1;
        }
    }
    assert!(dates_read > 10, "{dates_read}");
}
