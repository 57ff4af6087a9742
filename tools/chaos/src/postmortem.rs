//! What a failed run leaves, so that its cause can be found: the timing will not come again.

use std::path::PathBuf;

use anyhow::Result;
use system_tests::listed;
use uuid::{Uuid, fmt::Hyphenated};

use crate::{
    cluster::{Cluster, dump},
    faults::Fault,
};

/// The end of a longer timeline is what explains it.
const MAX_TIMELINE_LINES: usize = 80;

/// Prints the timeline of the first record that a violation names, and keeps the logs and dumps.
pub async fn print(cluster: &Cluster, faults: &[Fault], violations: &[String]) {
    if let Some(id) = violations.iter().find_map(|violation| subject(violation)) {
        let timeline = cluster.timeline(id).await;
        eprintln!("The timeline of {id}:\n  {}", timeline.join("\n  "));
    }
    match cluster.keep_evidence().await {
        Ok(folder) => eprintln!(
            "The faults were {faults:?}. The logs and dumps are in {}.",
            folder.display()
        ),
        Err(error) => eprintln!("The faults were {faults:?}. The logs were not kept: {error}"),
    }
}

/// The last id in a violation's words.
fn subject(violation: &str) -> Option<Uuid> {
    violation
        .as_bytes()
        .windows(Hyphenated::LENGTH)
        .rev()
        .find_map(|word| Uuid::try_parse_ascii(word).ok())
}

impl Cluster {
    /// Every rewind, and each event about `id` as it was staged, heard and lost, in the order of
    /// time.
    pub async fn timeline(&self, id: Uuid) -> Vec<String> {
        // Ids that are derived from one share its first six bytes.
        let mut lines = Vec::new();
        let start = id.to_string();
        for (service, db) in self.system.databases.iter().enumerate() {
            let name = listed(service).name;
            let aggregates = format!("starts_with(aggregate_id::text, '{start:.13}')");
            let sql = format!(
                "SELECT to_char(at, 'HH24:MI:SS.MS') || ' {name} ' || what
                 FROM (
                     SELECT occurred_at_utc,
                            concat_ws(
                                ' ', 'staged', event_type, event_id, status,
                                'version', payload_json ->> 'aggregateVersion',
                                'employment', payload_json -> 'data' ->> 'employment',
                                payload_json -> 'data' ->> 'status',
                                payload_json ->> 'republished'
                            )
                     FROM outbox_messages
                     WHERE {aggregates} OR event_id = '{id}'
                     UNION ALL
                     SELECT changed_at_utc, concat_ws(' ', 'heard', event_type, event_id, status)
                     FROM inbox_messages
                     WHERE {aggregates} OR event_id = '{id}'
                     UNION ALL
                     SELECT occurred_at_utc, concat_ws(' ', 'lost', event_type, event_id)
                     FROM outbox_lost_events
                     WHERE {aggregates}
                     UNION ALL
                     SELECT detected_at_utc,
                            concat_ws(
                                ' ', 'noticed a rewind to', lost_after_utc,
                                'healed at', healed_at_utc
                            )
                     FROM outbox_rewinds
                 ) timeline (at, what)"
            );
            lines.extend(db.column::<String>(&sql).await);
        }
        lines.sort();
        lines.split_off(lines.len().saturating_sub(MAX_TIMELINE_LINES))
    }

    /// Keeps the programs' and the servers' logs and a dump of each database, and tells where.
    pub async fn keep_evidence(&self) -> Result<PathBuf> {
        let folder = self.system.folder.path();
        let servers = PathBuf::from(std::env::var("SERVERS_FOLDER")?);
        for entry in std::fs::read_dir(servers)? {
            let entry = entry?;
            if entry
                .path()
                .extension()
                .is_some_and(|extension| extension == "log")
            {
                std::fs::copy(entry.path(), folder.join(entry.file_name()))?;
            }
        }
        for (service, db) in self.system.databases.iter().enumerate() {
            let file = folder
                .join(format!("{}.dump", listed(service).name))
                .display()
                .to_string();
            dump(&db.url, &file).await?;
        }
        let kept = folder.with_extension("kept");
        std::fs::rename(folder, &kept)?;
        Ok(kept)
    }
}
