//! The three values by which a row finds its person. Each is compared by its `text::key`.

#[derive(Clone, Copy, PartialEq)]
pub enum KeyKind {
    Number,
    Email,
    PersonalEmail,
}

impl KeyKind {
    pub const ALL: [Self; 3] = [Self::Number, Self::Email, Self::PersonalEmail];

    pub fn field(self) -> &'static str {
        match self {
            Self::Number => "employeeNumber",
            Self::Email => "email",
            Self::PersonalEmail => "personalEmail",
        }
    }
}

/// A value for each kind of key.
#[derive(Default)]
pub struct ByKey<T> {
    pub number: T,
    pub email: T,
    pub personal_email: T,
}

impl<T> ByKey<T> {
    pub fn get(&self, kind: KeyKind) -> &T {
        match kind {
            KeyKind::Number => &self.number,
            KeyKind::Email => &self.email,
            KeyKind::PersonalEmail => &self.personal_email,
        }
    }

    pub fn get_mut(&mut self, kind: KeyKind) -> &mut T {
        match kind {
            KeyKind::Number => &mut self.number,
            KeyKind::Email => &mut self.email,
            KeyKind::PersonalEmail => &mut self.personal_email,
        }
    }
}

/// The keys that one row has.
pub type RowKeys = ByKey<Option<String>>;
