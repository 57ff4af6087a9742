//! What one cell means, if it is a header.

use crate::{
    form::{Form, Target},
    header::field_under,
    text::plain,
};

/// Words that headers have and values seldom do, in languages whose headers are not known as
/// fields.
#[rustfmt::skip]
const HEADER_WORDS: [&str; 36] = [
    "id", "no", "nr", "num", "number", "code", "tag", "name", "date", "email", "nummer", "datum",
    "matricule", "nom", "prénom", "courriel", "número", "numéro", "numero", "código", "nombre",
    "apellido", "apellidos", "fecha", "correo", "matricola", "nome", "cognome", "naam",
    "voornaam", "achternaam", "номер", "имя", "фамилия", "姓", "名",
];

/// The same, in scripts that have no spaces.
const HEADER_ENDINGS: [&str; 8] = [
    "番号", "氏名", "姓名", "工号", "编号", "名称", "日期", "사번",
];

/// A group of columns under one of these is about someone other than the row's own person or thing.
#[rustfmt::skip]
const OTHER_PEOPLE: [&str; 16] = [
    "manager", "supervisor", "reports", "reporting", "vorgesetzter", "vorgesetzte",
    "führungskraft", "partner", "mentor", "buddy", "approver", "supplier", "vendor", "assigned",
    "checked", "issued",
];

/// They may stand beside those, as in `Line manager's details`.
const BESIDE_PEOPLE: [&str; 10] = [
    "contact",
    "details",
    "info",
    "information",
    "line",
    "direct",
    "of",
    "to",
    "out",
    "s",
];

/// These mean someone else whatever stands beside them, as in `Primary emergency contact`.
#[rustfmt::skip]
const RELATIVES: [&str; 10] = [
    "emergency", "notfallkontakt", "spouse", "ehepartner", "kin", "dependant", "dependants",
    "dependent", "dependents", "beneficiary",
];

/// Plain headers that a visa, a course or a warranty has as well as an employment or an asset.
const GENERIC: [&str; 6] = ["startdate", "enddate", "start", "end", "status", "type"];

/// A group with only these words is about the row's own employment or asset, or about nothing in
/// particular.
#[rustfmt::skip]
const NEUTRAL: [&str; 37] = [
    "employment", "employee", "staff", "worker", "person", "name", "job", "position", "work",
    "contract", "hr", "organization", "organisation", "asset", "device", "item", "equipment",
    "hardware", "inventory", "date", "dates", "period", "status", "details", "data", "info",
    "information", "general", "basic", "current", "key", "and", "of", "mitarbeiter",
    "beschäftigung", "vertrag", "stammdaten",
];

/// The fields that hold the name of the row's own person.
const NAME_FIELDS: [&str; 3] = ["firstName", "lastName", "fullName"];

/// Plain headers that say who someone is.
#[rustfmt::skip]
const PERSONAL: [&str; 24] = [
    "name", "fullname", "displayname", "first", "last", "firstname", "lastname", "givenname",
    "familyname", "surname", "vorname", "nachname", "email", "emailaddress", "workemail",
    "personalemail", "mail", "id", "employeeid", "employeenumber", "employeeno", "personalnummer",
    "title", "jobtitle",
];

pub(super) struct Vocabulary<'a> {
    pub form: &'a Form,
    pub map: &'a [(Target, String)],
}

impl Vocabulary<'_> {
    /// The manual's name for the field that a header means.
    pub fn field(&self, header: &str) -> Option<&'static str> {
        field_under(self.form, header).map(|field| self.form.name_of(field))
    }

    /// Whether a header means the number or the tag.
    pub fn is_main_key(&self, header: &str) -> bool {
        self.field(header)
            .is_some_and(|field| self.form.layout.keys.first() == Some(&field))
    }

    /// Whether a header means the number, the tag or a person's own name.
    pub fn identifies(&self, header: &str) -> bool {
        self.is_main_key(header)
            || self
                .field(header)
                .is_some_and(|field| NAME_FIELDS.contains(&field))
    }

    /// Whether a header means a field, or `map` names it.
    pub fn reads(&self, header: &str) -> bool {
        let word = plain(header);
        !word.is_empty()
            && (self.field(header).is_some()
                || self.map.iter().any(|(_, mapped)| plain(mapped) == word))
    }

    /// As [`reads`](Self::reads), or it is a custom field's.
    pub fn knows(&self, header: &str) -> bool {
        self.reads(header) || self.form.custom_name(header).is_some()
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(plain)
        .collect()
}

pub(super) fn has_header_word(cell: &str) -> bool {
    if cell.contains(|character: char| character.is_ascii_digit()) {
        return false;
    }
    let is_header_word = |word: &String| HEADER_WORDS.contains(&word.as_str());
    words(cell).iter().any(is_header_word)
        || HEADER_ENDINGS.iter().any(|ending| cell.ends_with(ending))
}

/// As a number, a date or an address.
pub(super) fn is_like_data(cell: &str) -> bool {
    cell.starts_with(|first: char| first.is_ascii_digit()) || cell.contains('@')
}

pub(super) fn is_another_person(group: &str) -> bool {
    let mut words = words(group);
    words.retain(|word| !BESIDE_PEOPLE.contains(&word.as_str()));
    let are_all_people = words
        .iter()
        .all(|word| OTHER_PEOPLE.contains(&word.as_str()));
    is_a_relative(group) || (!words.is_empty() && are_all_people)
}

pub(super) fn is_a_relative(group: &str) -> bool {
    words(group)
        .iter()
        .any(|word| RELATIVES.contains(&word.as_str()))
}

pub(super) fn is_neutral(group: &str) -> bool {
    words(group)
        .iter()
        .all(|word| NEUTRAL.contains(&word.as_str()))
}

pub(super) fn is_generic(header: &str) -> bool {
    GENERIC.contains(&plain(header).as_str())
}

pub(super) fn is_personal(header: &str) -> bool {
    PERSONAL.contains(&plain(header).as_str())
}
