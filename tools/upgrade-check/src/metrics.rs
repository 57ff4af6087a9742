//! The metrics that a build's replicas have shown.

use std::collections::BTreeSet;

/// The scenarios do not bring these counters' causes about.
const NOT_PROVOKED: &[&str] = &[
    "candidates_expired_total",
    "http_connections_shed_total",
    "outbox_migration_retries_total",
    "outbox_queues_replaced_total",
    "webhook_events_expired_total",
];

#[derive(Clone, Default)]
pub struct Metrics {
    series: BTreeSet<String>,
    /// Each metric that has been above zero.
    risen: BTreeSet<String>,
}

impl Metrics {
    pub fn note(&mut self, page: &str) {
        self.series.extend(page.lines().filter_map(series));
        let risen = page.lines().filter(|line| !line.ends_with(" 0"));
        self.risen
            .extend(risen.filter_map(|line| Some(line.split_once('{')?.0.to_owned())));
    }

    /// The series that `new` lacks. A counter is shown from the start, so one that is never counted
    /// is only found by its staying at zero.
    pub fn lost_in(&self, new: &Self) -> Vec<String> {
        let mut lost: Vec<_> = self
            .series
            .difference(&new.series)
            .map(|series| format!("{series} is gone"))
            .collect();
        for counter in self
            .series
            .iter()
            .filter_map(|line| line.strip_suffix(" counter"))
        {
            if !new.risen.contains(counter) && !NOT_PROVOKED.contains(&counter) {
                lost.push(format!("{counter} never rose"));
            }
        }
        lost
    }
}

/// A metric's type, or a series with its labels. Values that depend on timing are left out.
fn series(line: &str) -> Option<String> {
    let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#')) else {
        return line.strip_prefix("# TYPE ").map(String::from);
    };
    let is_open = |label: &str| {
        matches!(label, "service" | "consumer") || (name.starts_with("http_") && label != "le")
    };
    let labels = labels.rsplit_once('}')?.0.split(',').filter_map(|pair| {
        let (label, _) = pair.split_once('=')?;
        Some(if is_open(label) { label } else { pair })
    });
    Some(format!(
        "{name}{{{}}}",
        labels.collect::<Vec<_>>().join(",")
    ))
}
