//! Reading a diagnostics list to its end, from one service or from several.

use anyhow::Result;
use client::Service;
use serde_json::{Value, json};

use crate::{
    Exit,
    connection::Connection,
    output::{complain, items},
};

pub async fn whole_list(service: &Service, path: &[&str]) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    let mut query = vec![("limit", "500".to_owned())];
    loop {
        let page = service.get(path, &query).await?;
        all.extend(items(&page["items"]).cloned());
        let Some(cursor) = page["nextCursor"].as_str() else {
            return Ok(all);
        };
        query.truncate(1);
        query.push(("cursor", cursor.to_owned()));
    }
}

/// The lists of all chosen services as one. A service that fails is reported, and the others are
/// still read.
pub async fn joined_lists(connection: &Connection, path: &[&str]) -> Result<(Vec<Value>, Exit)> {
    let mut all = Vec::new();
    let mut exit = Exit::Fine;
    for service in connection.chosen()? {
        match whole_list(&service, path).await {
            Ok(list) => all.extend(list.into_iter().map(|item| with_service(&service, item))),
            Err(error) => exit = exit.max(complain(&error)),
        }
    }
    Ok((all, exit))
}

pub fn with_service(service: &Service, mut item: Value) -> Value {
    item["service"] = json!(service.name);
    item
}
