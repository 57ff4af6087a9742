//! The records that the rows of a list refer to, fetched in a few calls instead of one for each
//! row.

use std::collections::HashMap;

use api_types::{
    employees::Employee,
    recruitment::{Candidate, Opening},
};
use futures_util::future::join_all;
use maud::{Markup, html};
use serde::de::DeserializeOwned;
use serde_json::json;
use uuid::Uuid;

use crate::{api::Api, context::RequestContext, words::full_name};

const IDS_PER_CALL: usize = 100;
const ID_DIGITS_SHOWN: usize = 6;

/// A record that has a name, and a page in the desk.
pub trait Named: DeserializeOwned {
    /// Its list in the API.
    const COLLECTION: &str;

    /// The start of its page's address.
    const PAGE: &str;

    /// The word that is shown in place of its name while its service does not answer.
    const KIND: &str;

    fn id(&self) -> Uuid;

    fn name(&self) -> String;

    fn page_url(&self) -> String {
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
        full_name(&self.first_name, self.last_name.as_deref())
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
        full_name(&self.first_name, self.last_name.as_deref())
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

/// Records by their ids. Those that could not be fetched are absent.
pub struct Lookup<T>(HashMap<Uuid, T>);

/// The candidates of some applications, and the openings that they apply for.
pub struct Applicants {
    pub candidates: Lookup<Candidate>,
    pub openings: Lookup<Opening>,
}

/// Ids with commas between, as a query has them.
pub fn id_list(ids: impl IntoIterator<Item = Uuid>) -> String {
    ids.into_iter()
        .map(|id| id.to_string())
        .collect::<Vec<_>>()
        .join(",")
}

impl<T: Named> Lookup<T> {
    /// It ignores failed calls. The rows are worth showing without their names, and the layout says
    /// which service does not answer.
    async fn fetch(api: Api<'_>, mut ids: Vec<Uuid>) -> Self {
        ids.sort_unstable();
        ids.dedup();

        let mut calls = Vec::new();
        for chunk in ids.chunks(IDS_PER_CALL) {
            let query = json!({ "ids": id_list(chunk.to_vec()), "limit": IDS_PER_CALL });
            calls.push(api.list::<T>(T::COLLECTION, query));
        }

        let pages = join_all(calls).await.into_iter().flatten();
        let records = pages.flat_map(|page| page.items);
        Self(records.map(|record| (record.id(), record)).collect())
    }

    pub fn get(&self, id: Uuid) -> Option<&T> {
        self.0.get(&id)
    }

    /// The record's name, or else its kind and the end of its id.
    pub fn name(&self, id: Uuid) -> String {
        if let Some(record) = self.get(id) {
            return record.name();
        }

        let digits = id.simple().to_string();
        format!("{} …{}", T::KIND, &digits[digits.len() - ID_DIGITS_SHOWN..])
    }

    pub fn link(&self, id: Uuid) -> Markup {
        html! { a href={ (T::PAGE) "/" (id) } { (self.name(id)) } }
    }
}

impl RequestContext {
    pub async fn people(&self, ids: Vec<Uuid>) -> Lookup<Employee> {
        Lookup::fetch(self.employees(), ids).await
    }

    pub async fn person_name(&self, id: Uuid) -> String {
        self.people(vec![id]).await.name(id)
    }

    pub async fn person_link(&self, id: Uuid) -> Markup {
        self.people(vec![id]).await.link(id)
    }

    pub async fn candidates(&self, ids: Vec<Uuid>) -> Lookup<Candidate> {
        Lookup::fetch(self.recruitment(), ids).await
    }

    pub async fn openings(&self, ids: Vec<Uuid>) -> Lookup<Opening> {
        Lookup::fetch(self.recruitment(), ids).await
    }

    pub async fn applicants(&self, candidate_ids: Vec<Uuid>, opening_ids: Vec<Uuid>) -> Applicants {
        let (candidates, openings) =
            tokio::join!(self.candidates(candidate_ids), self.openings(opening_ids));
        Applicants {
            candidates,
            openings,
        }
    }
}
