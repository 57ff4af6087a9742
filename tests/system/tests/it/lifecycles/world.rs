//! The three simulated services, and the events on their way between them.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use contracts::employee::EmployeeState;
use fastrand::Rng;
use shared_kernel::{Envelope, EventSpec};
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, SERVICES};
use uuid::Uuid;

use super::{
    assets::AssetModel, employees::EmployeeModel, generator::Generator,
    recruitment::RecruitmentModel,
};

/// An event that a service has yet to handle.
pub struct Delivery {
    pub service: usize,
    pub event: Envelope,
}

pub struct World {
    pub generator: Generator,
    pub hr: EmployeeModel,
    pub recruitment: RecruitmentModel,
    pub it: AssetModel,
    pub in_flight: Vec<Delivery>,

    /// When each leaver's termination took effect. For a rescind, that is when it was made.
    pub left_at: BTreeMap<Uuid, DateTime<Utc>>,

    /// The time of the rescind that has just arrived.
    pub rescinded_at: Option<DateTime<Utc>>,

    /// Each event and delivery so far, for the message of a failed check.
    pub story: Vec<String>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let generator = Generator {
            rng: Rng::with_seed(seed),
            today: "2030-01-20".parse().unwrap(),
            ticks: 0,
        };
        let hr = EmployeeModel::default();
        let recruitment = RecruitmentModel::new();
        let it = AssetModel::new();
        Self {
            generator,
            hr,
            recruitment,
            it,
            in_flight: Vec::new(),
            left_at: BTreeMap::new(),
            rescinded_at: None,
            story: vec![format!("seed {seed}")],
        }
    }

    /// One random thing happens: a user acts, days pass, the calendar catches up or an event
    /// arrives.
    pub fn step(&mut self, catalog: &[EventSpec]) {
        match self.generator.rng.u8(..20) {
            0..=5 => self.hr.act(&mut self.generator),
            6..=7 => self.recruitment.act(&mut self.generator),
            8..=10 => self.it.act(&mut self.generator),
            11..=12 => self.generator.today += TimeDelta::days(self.generator.rng.i64(1..4)),
            13..=14 => while self.catch_up(catalog) {},
            _ => self.deliver_one(),
        }
        self.publish(catalog);
    }

    /// Goes on until nothing is due and every event has arrived.
    pub fn settle(&mut self, catalog: &[EventSpec]) {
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

    /// Does one thing that is due today, and tells whether there was one.
    fn catch_up(&mut self, catalog: &[EventSpec]) -> bool {
        let before = self.staff();
        let was_due = self.hr.catch_up(self.generator.now(), self.generator.today);
        self.check_endings(&before, None);
        self.publish(catalog);
        was_due
    }

    /// Sends the events that were raised on their way to their consumers, and checks the
    /// invariants.
    fn publish(&mut self, catalog: &[EventSpec]) {
        let raised = [
            self.hr.events(),
            self.recruitment.events(),
            self.it.events(),
        ];
        for mut event in raised.concat() {
            event.occurred_at_utc = self.generator.now();
            if event.event_type == "EmployeeTerminated" {
                self.left_at.insert(
                    event.aggregate_id,
                    self.rescinded_at.unwrap_or(event.occurred_at_utc),
                );
            }
            self.story.push(format!(
                "{} {} {}",
                self.generator.today, event.event_type, event.data
            ));
            let consumers = catalog
                .iter()
                .find(|spec| spec.name == event.event_type)
                .unwrap()
                .consumers;

            for (service, listed) in SERVICES.iter().enumerate() {
                if consumers.contains(&listed.name) {
                    self.in_flight.push(Delivery {
                        service,
                        event: event.clone(),
                    });
                }
            }
        }

        self.generator.ticks += 1;
        self.rescinded_at = None;
        self.check_always();
    }

    fn deliver_one(&mut self) {
        let Some(index) = self.generator.rng.choice(0..self.in_flight.len()) else {
            return;
        };
        let Delivery { service, event } = self.in_flight.swap_remove(index);
        self.story.push(format!(
            "  {} hears {} {}",
            SERVICES[service].name, event.event_type, event.aggregate_version
        ));
        let state = || serde_json::from_value::<EmployeeState>(event.data.clone()).unwrap();
        let before = self.staff();
        match service {
            EMPLOYEE => self.hr.handle(&event, self.generator.today),
            RECRUITMENT => self.recruitment.handle(&event),
            ASSET => self.it.handle(&state(), &event),
            _ => unreachable!(),
        }
        self.check_endings(&before, Some(&event));
        self.rescinded_at = (event.event_type == "HireRescinded").then_some(event.occurred_at_utc);
    }
}
