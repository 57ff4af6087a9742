//! The records that a list's rows refer to, fetched together.

use std::collections::{BTreeSet, HashMap};

use client::records::{Candidate, Employee, Opening};
use futures_util::future::join_all;
use maud::{Markup, html};
use serde::de::DeserializeOwned;
use serde_json::json;
use uuid::Uuid;

use crate::{api::Api, view::words::full_name, visit::Visit};

const IDS_IN_A_CALL: usize = 100;

pub trait Named: DeserializeOwned {
    const COLLECTION: &str;
    const PAGE: &str;
    /// What stands for one whose service is not answering.
    const KIND: &str;

    fn id(&self) -> Uuid;
    fn name(&self) -> String;

    fn page(&self) -> String {
        format!("{}/{}", Self::PAGE, self.id())
    }
}

impl Named for Employee {
    const COLLECTION: &str = "employees";
    const PAGE: &str = "/people";
    const KIND: &str = "Employee";

    fn id(&self) -> Uuid {
        self.id
    }

    fn name(&self) -> String {
        full_name(&self.first_name, &self.last_name)
    }
}

impl Named for Candidate {
    const COLLECTION: &str = "candidates";
    const PAGE: &str = "/hiring/candidates";
    const KIND: &str = "Candidate";

    fn id(&self) -> Uuid {
        self.id
    }

    fn name(&self) -> String {
        full_name(&self.first_name, &self.last_name)
    }
}

impl Named for Opening {
    const COLLECTION: &str = "openings";
    const PAGE: &str = "/hiring/openings";
    const KIND: &str = "Opening";

    fn id(&self) -> Uuid {
        self.id
    }

    fn name(&self) -> String {
        self.title.clone()
    }
}

pub struct Names<T>(HashMap<Uuid, T>);

pub fn id_list(ids: impl IntoIterator<Item = Uuid>) -> String {
    ids.into_iter()
        .map(|id| id.to_string())
        .collect::<Vec<_>>()
        .join(",")
}

impl<T: Named> Names<T> {
    /// The rows are worth showing without their names, and the page's frame says which service is
    /// silent.
    async fn fetch(api: Api<'_>, ids: Vec<Uuid>) -> Self {
        let ids = Vec::from_iter(BTreeSet::from_iter(ids));
        let queries = ids
            .chunks(IDS_IN_A_CALL)
            .map(|ids| json!({ "ids": id_list(ids.to_vec()), "limit": IDS_IN_A_CALL }));
        let calls: Vec<_> = queries
            .map(|query| api.list::<T>(T::COLLECTION, query))
            .collect();
        let found = join_all(calls)
            .await
            .into_iter()
            .flatten()
            .flat_map(|page| page.items);
        Self(found.map(|record| (record.id(), record)).collect())
    }

    pub fn get(&self, id: Uuid) -> Option<&T> {
        self.0.get(&id)
    }

    pub fn name(&self, id: Uuid) -> String {
        self.get(id).map_or_else(
            || format!("{} …{}", T::KIND, &id.simple().to_string()[26..]),
            T::name,
        )
    }

    pub fn link(&self, id: Uuid) -> Markup {
        html! { a href={ (T::PAGE) "/" (id) } { (self.name(id)) } }
    }
}

impl Visit {
    pub async fn people(&self, ids: Vec<Uuid>) -> Names<Employee> {
        Names::fetch(self.employees(), ids).await
    }

    /// Each pair is a candidate and the opening that they apply for.
    pub async fn applicants(&self, pairs: Vec<(Uuid, Uuid)>) -> (Names<Candidate>, Names<Opening>) {
        let (candidates, openings) = pairs.into_iter().unzip();
        tokio::join!(self.candidates(candidates), self.openings(openings))
    }

    pub async fn candidates(&self, ids: Vec<Uuid>) -> Names<Candidate> {
        Names::fetch(self.recruitment(), ids).await
    }

    pub async fn openings(&self, ids: Vec<Uuid>) -> Names<Opening> {
        Names::fetch(self.recruitment(), ids).await
    }
}
