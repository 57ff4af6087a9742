//! What IT tools call an asset's status.

use api_types::common::FieldError;
use sheet::{Cells, is_placeholder, plain, shown};

use crate::inventory::model::AssetStatus::{
    self, Assigned, Available, Damaged, Lost, Retired, Unavailable,
};

/// What a row's status cell says.
#[derive(Clone, Copy, PartialEq)]
pub struct StatusCell {
    pub status: AssetStatus,

    /// Whether the word leaves no doubt that nobody has the asset. Tools keep `Ready to Deploy` on
    /// what is checked out.
    pub ends_custody: bool,
}

/// An unknown word is reported as an error of the row.
pub fn read(cells: &mut Cells<'_>) -> Option<StatusCell> {
    let written = cells.text("status")?;

    // Snipe-IT adds a label's kind in brackets, as in `Ready to Deploy (deployed)`.
    let (label, kind) = written.split_once('(').unwrap_or((written, ""));
    let label = plain(label);
    let kind = plain(kind);
    let status = match (status_of(&label), status_of(&kind)) {
        (Some(Available) | None, Some(Assigned)) => Some(Assigned),
        (by_label, by_kind) => by_label.or(by_kind),
    };

    let Some(status) = status else {
        if !is_placeholder(written) {
            cells.add_error(unknown_status(&shown(written)));
        }
        return None;
    };

    let ends_custody = match status {
        Available => label == "available",
        Lost | Damaged | Retired => true,
        Assigned | Unavailable => false,
    };
    Some(StatusCell {
        status,
        ends_custody,
    })
}

fn unknown_status(written: &str) -> FieldError {
    let message = format!(
        "`{written}` is none of Available, Assigned, Unavailable, Lost, Damaged and Retired; \
         read it as one of them with `mapValue=status:{written}:STATUS`"
    );
    let remedies = [Available, Assigned, Unavailable, Lost, Damaged, Retired]
        .map(|status| format!("mapValue=status:{written}:{status:?}"));
    FieldError::new("status", message)
        .with_code("unknown_word")
        .with_remedies(remedies)
}

fn status_of(word: &str) -> Option<AssetStatus> {
    if let Some(known) = SYNONYMS.iter().find(|known| known.words.contains(&word)) {
        return Some(known.status);
    }
    if word.starts_with("broken") {
        return Some(Damaged);
    }

    // Labels such as `Needs Repair` and `Pending Disposal` are too many to list.
    let is_waiting = WAITING_PREFIXES.iter().any(|start| word.starts_with(start));
    let is_in_repair = REPAIR_SUFFIXES.iter().any(|end| word.ends_with(end));
    (is_waiting || is_in_repair).then_some(Unavailable)
}

const WAITING_PREFIXES: [&str; 4] = ["pending", "awaiting", "waiting", "needs"];
const REPAIR_SUFFIXES: [&str; 4] = ["repair", "repairs", "maintenance", "diagnostics"];

/// The words for one status, in small letters and with no spaces or punctuation.
struct Synonyms {
    status: AssetStatus,
    words: &'static [&'static str],
}

#[rustfmt::skip]
const SYNONYMS: [Synonyms; 6] = [
    Synonyms { status: Available, words: &[
        "available", "readytodeploy", "deployable", "ready", "instock", "stock", "instorage",
        "storage", "instore", "spare", "unassigned", "notassigned", "checkedin", "returned",
        "active", "unused", "notinuse", "idle", "free", "new", "inservice", "operational",
        "working", "ininventory", "readyforuse", "verfügbar", "frei", "lager", "auflager", "aktiv",
        "einsatzbereit",
    ] },
    Synonyms { status: Assigned, words: &[
        "assigned", "deployed", "inuse", "checkedout", "issued", "onloan", "loaned", "allocated",
        "ausgegeben", "pendingreturn", "awaitingreturn", "zugewiesen", "inbenutzung", "imeinsatz",
        "verliehen",
    ] },
    Synonyms { status: Unavailable, words: &[
        "unavailable", "notavailable", "undeployable", "reserved", "onorder", "ordered",
        "intransit", "onhold", "inactive", "outofservice", "quarantine", "quarantined", "rma",
        "staging", "imaging", "inreparatur", "reparatur", "wartung", "bestellt", "reserviert",
    ] },
    Synonyms { status: Lost, words: &[
        "lost", "loststolen", "lostorstolen", "lostmissing", "stolen", "missing", "verloren",
        "gestohlen",
    ] },
    Synonyms { status: Damaged, words: &[
        "damaged", "defective", "faulty", "notworking", "beyondrepair", "unrepairable", "defekt",
        "beschädigt",
    ] },
    Synonyms { status: Retired, words: &[
        "retired", "archived", "disposed", "decommissioned", "scrapped", "sold", "donated",
        "recycled", "writtenoff", "ausgemustert", "entsorgt", "verkauft",
    ] },
];
