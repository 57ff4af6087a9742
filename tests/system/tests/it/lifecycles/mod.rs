//! Random lifecycles over moving days, through the rules of all three services. Events come late
//! and in any order.
//!
//! `running` does the same with the real services, for what needs their databases: files, past days
//! and custodies.

mod checks;
mod hr;
mod it;
mod recruitment;
mod running;

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use contracts::employee::EmployeeState;
use fastrand::Rng;
use shared_kernel::{Envelope, EventSpec};
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, SERVICES};
use uuid::Uuid;

const PEOPLE: usize = 2;

/// The dice and the calendar.
struct Chance {
    rng: Rng,
    today: NaiveDate,
    ticks: i64,
}

impl Chance {
    fn now(&self) -> DateTime<Utc> {
        self.today.and_time(NaiveTime::MIN).and_utc() + TimeDelta::seconds(self.ticks)
    }

    fn day(&mut self) -> NaiveDate {
        self.today + TimeDelta::days(self.rng.i64(-3..6))
    }

    fn maybe_day(&mut self) -> Option<NaiveDate> {
        (!self.one_in(3)).then(|| self.day())
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    fn person(&mut self) -> Uuid {
        Uuid::from_u128(self.rng.usize(..PEOPLE) as u128 + 1)
    }
}

struct World {
    chance: Chance,
    hr: hr::Hr,
    recruitment: recruitment::Recruitment,
    it: it::It,
    in_flight: Vec<(usize, Envelope)>,
    /// When each leaver's termination took effect. For a rescind, that is when it was made.
    left_at: BTreeMap<Uuid, DateTime<Utc>>,
    /// The time of the rescind that has just arrived.
    rescinded_at: Option<DateTime<Utc>>,
    story: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let chance = Chance {
            rng: Rng::with_seed(seed),
            today: "2030-01-20".parse().unwrap(),
            ticks: 0,
        };
        let hr = hr::Hr::default();
        let recruitment = recruitment::Recruitment::new();
        let it = it::It::new();
        Self {
            chance,
            hr,
            recruitment,
            it,
            in_flight: Vec::new(),
            left_at: BTreeMap::new(),
            rescinded_at: None,
            story: vec![format!("seed {seed}")],
        }
    }

    fn step(&mut self, catalog: &[EventSpec]) {
        match self.chance.rng.u8(..20) {
            0..=5 => self.hr.act(&mut self.chance),
            6..=7 => self.recruitment.act(&mut self.chance),
            8..=10 => self.it.act(&mut self.chance),
            11..=12 => self.chance.today += TimeDelta::days(self.chance.rng.i64(1..4)),
            13..=14 => while self.catch_up(catalog) {},
            _ => self.deliver_one(),
        }
        self.publish(catalog);
    }

    fn settle(&mut self, catalog: &[EventSpec]) {
        loop {
            while self.catch_up(catalog) {}
            self.publish(catalog);
            if self.in_flight.is_empty() {
                return;
            }
            self.deliver_one();
            self.publish(catalog);
        }
    }

    fn catch_up(&mut self, catalog: &[EventSpec]) -> bool {
        let before = self.staff();
        let was_due = self.hr.catch_up(self.chance.now(), self.chance.today);
        self.check_endings(&before, None);
        self.publish(catalog);
        was_due
    }

    fn publish(&mut self, catalog: &[EventSpec]) {
        for mut event in [
            self.hr.events(),
            self.recruitment.events(),
            self.it.events(),
        ]
        .concat()
        {
            event.occurred_at_utc = self.chance.now();
            if event.event_type == "EmployeeTerminated" {
                self.left_at.insert(
                    event.aggregate_id,
                    self.rescinded_at.unwrap_or(event.occurred_at_utc),
                );
            }
            self.story.push(format!(
                "{} {} {}",
                self.chance.today, event.event_type, event.data
            ));
            let consumers = catalog
                .iter()
                .find(|spec| spec.name == event.event_type)
                .unwrap()
                .consumers;
            let services =
                (0..SERVICES.len()).filter(|service| consumers.contains(&SERVICES[*service].name));
            self.in_flight
                .extend(services.map(|service| (service, event.clone())));
        }
        self.chance.ticks += 1;
        self.rescinded_at = None;
        self.check_always();
    }

    fn deliver_one(&mut self) {
        let Some(place) = self.chance.rng.choice(0..self.in_flight.len()) else {
            return;
        };
        let (service, event) = self.in_flight.swap_remove(place);
        self.story.push(format!(
            "  {} hears {} {}",
            SERVICES[service].name, event.event_type, event.aggregate_version
        ));
        let state = || serde_json::from_value::<EmployeeState>(event.data.clone()).unwrap();
        let before = self.staff();
        match service {
            EMPLOYEE => self.hr.hear(&event, self.chance.today),
            RECRUITMENT => self.recruitment.hear(&event),
            ASSET => self.it.hear(&state(), &event),
            _ => unreachable!(),
        }
        self.check_endings(&before, Some(&event));
        self.rescinded_at = (event.event_type == "HireRescinded").then_some(event.occurred_at_utc);
    }
}

#[test]
fn random_lifecycles_leave_endings_to_hr_undo_rescinded_hires_and_keep_dates_clearances_and_seats_right()
 {
    let seeds = std::env::var("LIFECYCLE_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let catalog = contracts::catalog();
    let mut stories = String::new();
    for seed in 0..seeds {
        let mut world = World::new(seed);
        for _ in 0..4 {
            (0..40).for_each(|_| world.step(&catalog));
            world.settle(&catalog);
            world.check_settled();
        }
        stories.extend(world.story.into_iter().filter(|_| seed < 100));
    }
    let rare = [
        "HireRescinded",
        "EmployeeRehired",
        "EmployeeCleared",
        "EquipmentOutstanding",
        "HireDeclined",
        "\"reinstatements\":2",
    ];
    assert_eq!(
        rare.into_iter().find(|sign| !stories.contains(sign)),
        None,
        "the dice never came to this"
    );
}
