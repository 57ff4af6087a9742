//! What IT tools call an asset's status.

use service_host::sheet::{Cells, plain, shown};

use crate::db::asset::Status;

#[derive(Clone, Copy, PartialEq)]
pub struct Said {
    pub status: Status,
    /// Whether the word leaves no doubt that nobody has it. Tools keep `Ready to Deploy` on what is checked out.
    pub ends_custody: bool,
}

pub fn read(cells: &mut Cells<'_>) -> Option<Said> {
    let written = cells.text("status")?;
    // Snipe-IT adds a label's kind in brackets.
    let (label, kind) = written.split_once('(').unwrap_or((written, ""));
    let (label, kind) = (plain(label), plain(kind));
    let status = match (status_of(&label), status_of(&kind)) {
        (Some(Status::Available) | None, Some(Status::Assigned)) => Some(Status::Assigned),
        (by_label, by_kind) => by_label.or(by_kind),
    };
    let Some(status) = status else {
        let known = "Available, Assigned, Unavailable, Lost, Damaged and Retired";
        cells.refuse("status", format!("`{}` is none of {known}", shown(written)));
        return None;
    };
    let ends_custody = match status {
        Status::Available => label == "available",
        Status::Lost | Status::Damaged | Status::Retired => true,
        Status::Assigned | Status::Unavailable => false,
    };
    Some(Said { status, ends_custody })
}

fn status_of(word: &str) -> Option<Status> {
    Some(match word {
        "available" | "readytodeploy" | "deployable" | "ready" | "instock" | "instorage" | "spare" | "unassigned"
        | "checkedin" | "verfügbar" => Status::Available,
        "assigned" | "deployed" | "inuse" | "checkedout" | "issued" | "onloan" | "ausgegeben" => Status::Assigned,
        "unavailable" | "pending" | "undeployable" | "outforrepair" | "outfordiagnostics" | "inrepair"
        | "underrepair" | "repair" | "maintenance" | "inmaintenance" | "undermaintenance" | "reserved" | "onorder"
        | "intransit" => Status::Unavailable,
        "lost" | "loststolen" | "stolen" | "missing" | "verloren" => Status::Lost,
        "damaged" | "defective" | "faulty" | "defekt" => Status::Damaged,
        "retired" | "archived" | "disposed" | "decommissioned" | "scrapped" | "sold" | "ausgemustert" => {
            Status::Retired
        }
        _ if word.starts_with("broken") => Status::Damaged,
        _ => return None,
    })
}
