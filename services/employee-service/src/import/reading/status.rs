//! What HR tools call a person's status.

use api_types::common::FieldError;
use sheet::{Cells, is_placeholder, names, plain, shown};

use crate::{employees::model::Status, import::model::StatusWord};

/// The code of the warning for a status cell that holds a type of employment.
pub const EMPLOYMENT_TYPE: &str = "employment_type";

/// What a warning offers to read an unknown word as.
const SUGGESTED_STATUSES: [&str; 3] = ["Active", "OnLeave", "Terminated"];

/// A cell that has only these words holds a type of employment.
#[rustfmt::skip]
const EMPLOYMENT_TYPE_WORDS: [&str; 35] = [
    "full", "part", "time", "fulltime", "parttime", "ft", "pt", "regular", "permanent", "temporary",
    "temp", "fixed", "term", "contract", "contractor", "consultant", "freelance", "freelancer",
    "intern", "internship", "apprentice", "trainee", "casual", "seasonal", "hourly", "salaried",
    "probation", "probationary", "employee", "vollzeit", "teilzeit", "befristet", "unbefristet",
    "werkstudent", "praktikant",
];

pub fn read(cells: &mut Cells<'_>) -> StatusWord {
    let Some(cell) = cells.text("status").filter(|cell| !is_placeholder(cell)) else {
        return StatusWord::Blank;
    };

    let word = meaning(cell);
    match word {
        StatusWord::EmploymentType => cells.add_warning(employment_type_warning(cell)),
        StatusWord::Unknown => cells.add_warning(unknown_word_warning(cell)),
        StatusWord::Blank | StatusWord::Status(_) | StatusWord::Inactive => {}
    }
    word
}

fn employment_type_warning(cell: &str) -> FieldError {
    let cell = shown(cell);
    let message = format!("`{cell}` is a type of employment and no status, so it is not stored");
    FieldError::new("status", message).with_code(EMPLOYMENT_TYPE)
}

fn unknown_word_warning(cell: &str) -> FieldError {
    let cell = shown(cell);
    let message = format!(
        "`{cell}` is not a known status, so the row's dates decide; \
         read it as Active, OnLeave or Terminated with `mapValue=status:{cell}:STATUS`"
    );
    let remedies = SUGGESTED_STATUSES.map(|status| format!("mapValue=status:{cell}:{status}"));
    FieldError::new("status", message)
        .with_code("unknown_word")
        .with_remedies(remedies)
}

fn meaning(cell: &str) -> StatusWord {
    let status = match plain(cell).as_str() {
        "active" | "aktiv" | "employed" | "current" => Status::Active,
        "onboarding" | "futurestart" | "prehire" | "preboarding" => Status::Onboarding,
        "offboarding" | "notice" | "noticeperiod" | "resigned" | "gekündigt" => {
            Status::Offboarding
        }
        "onleave" | "loa" | "leaveofabsence" | "sabbatical" | "abwesend" | "auszeit"
        | "elternzeit" => Status::OnLeave,
        "terminated"
        | "voluntarilyterminated"
        | "involuntarilyterminated"
        | "terminatedforcause"
        | "left"
        | "leaver"
        | "former"
        | "formeremployee"
        | "exemployee"
        | "dismissed"
        | "separated"
        | "retired"
        | "deceased"
        | "ausgeschieden"
        | "ausgetreten" => Status::Terminated,
        "inactive" | "inaktiv" => return StatusWord::Inactive,
        _ => return meaning_of_words(&names::words(&cell.replace('/', " "))),
    };
    StatusWord::Status(status)
}

/// For a cell such as "Parental Leave" or "Regular Full-Time".
fn meaning_of_words(words: &[String]) -> StatusWord {
    let mentions_leave = words.iter().any(|word| word == "leave");
    let mentions_termination = words.iter().any(|word| word.starts_with("terminat"));
    if mentions_leave && !mentions_termination {
        return StatusWord::Status(Status::OnLeave);
    }

    // Alone, `Term` is short for Terminated in some tools.
    if words.is_empty() || words == ["term"] {
        return StatusWord::Unknown;
    }

    let is_type_word = |word: &String| EMPLOYMENT_TYPE_WORDS.contains(&word.as_str());
    if words.iter().all(is_type_word) {
        StatusWord::EmploymentType
    } else {
        StatusWord::Unknown
    }
}
