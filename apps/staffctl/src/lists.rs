//! Reads a diagnostics list to its end, from one service or from several.

use anyhow::Result;
use api_types::common::Page;
use client::Service;
use serde::{Serialize, de::DeserializeOwned};

use crate::{connection::Connection, exit::Exit, output::report_error, with_json::WithJson};

/// The largest `limit` that the services take.
pub const MAX_PAGE_SIZE: usize = 500;

/// An item of a list, with the name of the service that has it.
#[derive(Serialize)]
#[serde(bound = "")]
pub struct ServiceItem<T> {
    pub service: String,

    #[serde(flatten)]
    pub item: WithJson<T>,
}

impl<T> ServiceItem<T> {
    pub fn new(service: &Service, item: WithJson<T>) -> Self {
        Self {
            service: service.name.clone(),
            item,
        }
    }
}

pub async fn whole_list<T: DeserializeOwned>(
    service: &Service,
    path: &[&str],
) -> Result<Vec<WithJson<T>>, client::Error> {
    let mut items = Vec::new();
    let mut cursor = None;
    loop {
        let query = [
            ("limit", Some(MAX_PAGE_SIZE.to_string())),
            ("cursor", cursor),
        ];
        let page: Page<WithJson<T>> = service.get_json_with(path, &query).await?;
        items.extend(page.items);

        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(items);
        }
    }
}

/// The lists of all chosen services as one. A service that fails is reported, and the others are
/// still read.
pub async fn joined_lists<T: DeserializeOwned>(
    connection: &Connection,
    path: &[&str],
) -> Result<(Vec<ServiceItem<T>>, Exit)> {
    let mut items = Vec::new();
    let mut exit = Exit::Success;
    for service in connection.chosen()? {
        match whole_list(&service, path).await {
            Ok(list) => items.extend(
                list.into_iter()
                    .map(|item| ServiceItem::new(&service, item)),
            ),
            Err(error) => exit = exit.max(report_error(error)),
        }
    }
    Ok((items, exit))
}
