//! The services. The launcher, the databases, the chaos runs and the tests that walk every service
//! all follow this list.

use service_host::Service;

pub struct Listed {
    /// Its program, and its folder in `services`.
    pub name: &'static str,
    pub service: fn() -> Service,
    /// The roles that may read its `/api`; the first may also change it. They are stated again, to
    /// check its own.
    pub roles: &'static [&'static str],
}

pub const SERVICES: &[Listed] = &[
    Listed {
        name: "employee-service",
        service: employee_service::service,
        roles: &["hr", "it", "viewer"],
    },
    Listed {
        name: "recruitment-service",
        service: recruitment_service::service,
        roles: &["recruiter"],
    },
    Listed {
        name: "asset-service",
        service: asset_service::service,
        roles: &["it", "viewer", "hr"],
    },
];

/// Indexes into [`SERVICES`], for the stories that are about one of them.
pub const EMPLOYEE: usize = 0;
pub const RECRUITMENT: usize = 1;
pub const ASSET: usize = 2;
/// It is optional, so only a [`System`](crate::System) that was made with it has this index.
pub const INTEGRATION: usize = SERVICES.len();

/// Those of [`SERVICES`], and then the integration service.
pub fn every_service() -> impl Iterator<Item = &'static Listed> {
    const OPTIONAL: &Listed = &Listed {
        name: service_host::INTEGRATION_SERVICE,
        service: integration_service::service,
        roles: &["integrator", "hr", "viewer", "it", "recruiter"],
    };
    SERVICES.iter().chain([OPTIONAL])
}

pub fn listed(service: usize) -> &'static Listed {
    every_service().nth(service).expect("a service's index")
}

impl Listed {
    /// The variable that tells clients where it is.
    pub(crate) fn url_setting(&self) -> String {
        let name = self.name.trim_end_matches("-service").replace('-', "_");
        format!("{}_URL", name.to_uppercase())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn every_service_is_listed_and_in_the_compose_file() {
        let folders =
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../services")).unwrap();
        let folders: BTreeSet<_> = folders
            .map(|folder| folder.unwrap().file_name().into_string().unwrap())
            .collect();
        assert_eq!(
            folders,
            super::every_service()
                .map(|listed| listed.name.to_owned())
                .collect()
        );
        for name in folders {
            assert!(
                include_str!("../../../docker-compose.yml").contains(&format!("command: [{name}]")),
                "{name}"
            );
        }
    }
}
