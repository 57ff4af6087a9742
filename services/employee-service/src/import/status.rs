//! What HR tools call a person's status.

use service_host::sheet::{Cells, is_placeholder, names, plain, shown};
use unit_of_work::FieldError;

use crate::domain::Status;

/// The code of the warning for a status cell that holds a type of employment.
pub const EMPLOYMENT_TYPE: &str = "employment_type";
const CHOICES: [&str; 3] = ["Active", "OnLeave", "Terminated"];

/// What a status cell holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Blank,
    Status(Status),
    /// In some tools they have left, and in others they are only away.
    Inactive,
    /// Such as Full-Time. Some tools keep it in the same column as Terminated.
    EmploymentType,
    Unknown,
}

pub fn read(cells: &mut Cells<'_>) -> Word {
    let Some(written) = cells.text("status").filter(|cell| !is_placeholder(cell)) else {
        return Word::Blank;
    };
    let word = meaning(written);
    let written = shown(written);
    if word == Word::EmploymentType {
        let message =
            format!("`{written}` is a type of employment and no status, so it is not stored");
        cells.add_warning(FieldError::new("status", message).with_code(EMPLOYMENT_TYPE));
    } else if word == Word::Unknown {
        let way = format!(
            "read it as Active, OnLeave or Terminated with `mapValue=status:{written}:STATUS`"
        );
        let message =
            format!("`{written}` is not a known status, so the row's dates decide; {way}");
        let remedies = CHOICES.map(|status| format!("mapValue=status:{written}:{status}"));
        cells.add_warning(
            FieldError::new("status", message)
                .with_code("unknown_word")
                .with_remedies(remedies),
        );
    }
    word
}

fn meaning(written: &str) -> Word {
    Word::Status(match plain(written).as_str() {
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
        "inactive" | "inaktiv" => return Word::Inactive,
        _ => return meaning_of_words(&names::words(&written.replace('/', " "))),
    })
}

fn meaning_of_words(words: &[String]) -> Word {
    #[rustfmt::skip]
    const TYPE_WORDS: [&str; 35] = [
        "full", "part", "time", "fulltime", "parttime", "ft", "pt", "regular", "permanent", "temporary", "temp", "fixed",
        "term", "contract", "contractor", "consultant", "freelance", "freelancer", "intern", "internship", "apprentice",
        "trainee", "casual", "seasonal", "hourly", "salaried", "probation", "probationary", "employee", "vollzeit",
        "teilzeit", "befristet", "unbefristet", "werkstudent", "praktikant",
    ];
    if words.iter().any(|word| word == "leave")
        && !words.iter().any(|word| word.starts_with("terminat"))
    {
        Word::Status(Status::OnLeave)
    // Alone, `Term` is short for Terminated in some tools.
    } else if !words.is_empty()
        && words != ["term"]
        && words.iter().all(|word| TYPE_WORDS.contains(&word.as_str()))
    {
        Word::EmploymentType
    } else {
        Word::Unknown
    }
}
