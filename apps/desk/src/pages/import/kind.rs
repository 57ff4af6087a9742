//! The kinds of record that a file can hold.

use crate::{api::Api, context::RequestContext, permission::Permission};

#[derive(Clone, Copy, PartialEq)]
pub enum ImportKind {
    Employees,
    Assets,
}

impl ImportKind {
    pub const ALL: [Self; 2] = [Self::Employees, Self::Assets];

    pub fn from_collection(collection: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.collection() == collection)
    }

    /// Its name in the API.
    pub fn collection(self) -> &'static str {
        match self {
            Self::Employees => "employees",
            Self::Assets => "assets",
        }
    }

    /// Its section in the desk.
    pub fn name(self) -> &'static str {
        match self {
            Self::Employees => "People",
            Self::Assets => "Equipment",
        }
    }

    /// What it takes to import such a file.
    pub fn permission(self) -> Permission {
        match self {
            Self::Employees => Permission::ChangePeople,
            Self::Assets => Permission::ChangeEquipment,
        }
    }

    pub fn api(self, context: &RequestContext) -> Api<'_> {
        match self {
            Self::Employees => context.employees(),
            Self::Assets => context.assets(),
        }
    }
}
