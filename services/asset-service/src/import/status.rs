//! What IT tools call an asset's status.

use service_host::sheet::{Cells, is_placeholder, plain, shown};
use unit_of_work::FieldError;

use crate::db::asset::Status;

const CHOICES: [&str; 6] = [
    "Available",
    "Assigned",
    "Unavailable",
    "Lost",
    "Damaged",
    "Retired",
];

#[derive(Clone, Copy, PartialEq)]
pub struct Said {
    pub status: Status,
    /// Whether the word leaves no doubt that nobody has it. Tools keep `Ready to Deploy` on what is
    /// checked out.
    pub ends_custody: bool,
}

pub fn read(cells: &mut Cells<'_>) -> Option<Said> {
    let written = cells.text("status")?;
    // Snipe-IT adds a label's kind in brackets.
    let (label, kind) = written.split_once('(').unwrap_or((written, ""));
    let label = plain(label);
    let kind = plain(kind);
    let status = match (status_of(&label), status_of(&kind)) {
        (Some(Status::Available) | None, Some(Status::Assigned)) => Some(Status::Assigned),
        (by_label, by_kind) => by_label.or(by_kind),
    };
    let Some(status) = status else {
        if is_placeholder(written) {
            return None;
        }
        let written = shown(written);
        let message = format!(
            "`{written}` is none of Available, Assigned, Unavailable, Lost, Damaged and Retired; \
             read it as one of them with `mapValue=status:{written}:STATUS`"
        );
        let remedies = CHOICES.map(|status| format!("mapValue=status:{written}:{status}"));
        cells.add_error(
            FieldError::new("status", message)
                .with_code("unknown_word")
                .with_remedies(remedies),
        );
        return None;
    };
    let ends_custody = match status {
        Status::Available => label == "available",
        Status::Lost | Status::Damaged | Status::Retired => true,
        Status::Assigned | Status::Unavailable => false,
    };
    Some(Said {
        status,
        ends_custody,
    })
}

#[rustfmt::skip]
const WORDS: [(Status, &[&str]); 6] = [
    (Status::Available, &[
        "available", "readytodeploy", "deployable", "ready", "instock", "stock", "instorage", "storage", "instore", "spare",
        "unassigned", "notassigned", "checkedin", "returned", "active", "unused", "notinuse", "idle", "free", "new",
        "inservice", "operational", "working", "ininventory", "readyforuse", "verfügbar", "frei", "lager", "auflager",
        "aktiv", "einsatzbereit",
    ]),
    (Status::Assigned, &[
        "assigned", "deployed", "inuse", "checkedout", "issued", "onloan", "loaned", "allocated", "ausgegeben",
        "pendingreturn", "awaitingreturn", "zugewiesen", "inbenutzung", "imeinsatz", "verliehen",
    ]),
    (Status::Unavailable, &[
        "unavailable", "notavailable", "undeployable", "reserved", "onorder", "ordered", "intransit", "onhold", "inactive",
        "outofservice", "quarantine", "quarantined", "rma", "staging", "imaging", "inreparatur", "reparatur", "wartung",
        "bestellt", "reserviert",
    ]),
    (Status::Lost, &["lost", "loststolen", "lostorstolen", "lostmissing", "stolen", "missing", "verloren", "gestohlen"]),
    (Status::Damaged, &[
        "damaged", "defective", "faulty", "notworking", "beyondrepair", "unrepairable", "defekt", "beschädigt",
    ]),
    (Status::Retired, &[
        "retired", "archived", "disposed", "decommissioned", "scrapped", "sold", "donated", "recycled", "writtenoff",
        "ausgemustert", "entsorgt", "verkauft",
    ]),
];

fn status_of(word: &str) -> Option<Status> {
    if let Some((status, _)) = WORDS.iter().find(|(_, words)| words.contains(&word)) {
        return Some(*status);
    }
    if word.starts_with("broken") {
        return Some(Status::Damaged);
    }
    // Labels such as `Needs Repair` and `Pending Disposal` are too many to list.
    let waits = ["pending", "awaiting", "waiting", "needs"]
        .iter()
        .any(|start| word.starts_with(start));
    let is_in_the_workshop = ["repair", "repairs", "maintenance", "diagnostics"]
        .iter()
        .any(|end| word.ends_with(end));
    (waits || is_in_the_workshop).then_some(Status::Unavailable)
}
