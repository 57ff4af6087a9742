//! What each role is offered. The services decide what it may do.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Directory,
    /// Employees and equipment, which the same roles read.
    Read,
    ChangePeople,
    ChangeEquipment,
    Import,
    Recruit,
    Reports,
    Privacy,
    Integrate,
}

impl Right {
    /// A session keeps only the roles that one of these names.
    pub const ALL: [Self; 9] = [
        Self::Directory,
        Self::Read,
        Self::ChangePeople,
        Self::ChangeEquipment,
        Self::Import,
        Self::Recruit,
        Self::Reports,
        Self::Privacy,
        Self::Integrate,
    ];

    pub fn roles(self) -> &'static [&'static str] {
        match self {
            Self::Directory => &["hr", "it", "viewer", "directory"],
            Self::Read => &["hr", "it", "viewer"],
            Self::ChangePeople => &["hr"],
            Self::ChangeEquipment => &["it"],
            Self::Import => &["hr", "it"],
            Self::Recruit => &["recruiter"],
            Self::Reports => &["hr", "it", "viewer", "recruiter"],
            Self::Privacy => &["privacy"],
            Self::Integrate => &["integrator"],
        }
    }
}
