//! Which pages and buttons each role is offered. The services decide what it may really do.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Directory,

    /// Reading employees and equipment, which the same roles may do.
    Read,

    ChangePeople,
    ChangeEquipment,
    Import,
    Recruit,
    Reports,
    Privacy,
    Integrate,
}

impl Permission {
    /// A session keeps only the roles that grant one of these.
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

    pub fn is_granted_by(self, role: &str) -> bool {
        self.roles().contains(&role)
    }
}
