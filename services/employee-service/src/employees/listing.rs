//! One page of employees, in any of a list's orders. The list, the export and the directory share
//! this.

use std::{fmt, str::FromStr};

use api_types::{
    employees::{EmployeeFilter, EmployeeSort},
    values::Day,
};
use axum::http::StatusCode;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use chrono::NaiveDate;
use service_host::{Listing, Page, Problem, Reader, SortCursor};
use unit_of_work::{Rows, TenantScope};
use uuid::Uuid;

use super::{
    audience::{Audience, PERSONAL_EMAIL_ROLES},
    model::{Employee, employee::Entity},
    queries::{
        past::AsOf,
        search::{self, SORT_NAME, SearchedText},
    },
};

/// The employees who meet the filters, with only the fields that the audience may read.
pub async fn page(
    audience: &Audience,
    listing: &Listing<EmployeeFilter>,
) -> Result<Page<Employee>, Problem> {
    let reader = &audience.reader;
    let filter = &listing.filter;
    if filter.personal_email.is_some() && !audience.sees_personal_email {
        let roles = PERSONAL_EMAIL_ROLES.join(" or ");
        let detail = format!("a search by personalEmail needs the role {roles}");
        return Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", detail));
    }

    let searched = if audience.sees_personal_email {
        SearchedText::WithPersonalEmail
    } else {
        SearchedText::WithoutPersonalEmail
    };
    let as_of = filter
        .as_of
        .map(|Day(day)| AsOf::new(day, |day| reader.start_of(day)));
    let query = search::matching(reader, filter, searched, as_of);

    let mut page = match filter.sort {
        Some(EmployeeSort::Name) => page_by_name(reader, query, listing).await?,
        None if filter.starts_by.is_some() => {
            page_by_day(query, listing, "start_date", |row| row.start_date).await?
        }
        None if filter.leaves_by.is_some() => {
            page_by_day(query, listing, "last_day", |row| row.last_day).await?
        }
        None => reader.page(query, listing).await?,
    };
    if let Some(as_of) = as_of {
        as_of.restore_jobs(reader, &mut page.items).await?;
    }
    Ok(page.map(|employee| audience.visible(employee)))
}

/// `day_of` reads `column` from a row.
async fn page_by_day(
    query: Rows<'_, Entity>,
    listing: &Listing<EmployeeFilter>,
    column: &'static str,
    day_of: fn(&Employee) -> Option<NaiveDate>,
) -> Result<Page<Employee>, Problem> {
    let total = listing.total(query.count()).await?;

    // A cursor whose day is out of range leads to the first page.
    let after = match listing.after::<SortCursor<NaiveDate>>()? {
        Some(SortCursor(day, id)) if Day::checked(day).is_ok() => Some((day, id)),
        _ => None,
    };
    let rows = query
        .page_by_value(column, after, listing.limit + 1)
        .all()
        .await?;

    let page = listing.page(rows, |last| {
        SortCursor(day_of(last).unwrap_or_default(), last.id.uuid())
    });
    Ok(Page { total, ..page })
}

pub async fn page_by_name<F: Sync>(
    reader: &Reader,
    query: Rows<'_, Entity>,
    listing: &Listing<F>,
) -> Result<Page<Employee>, Problem> {
    let total = listing.total(query.count()).await?;

    let cursor = listing.after::<NameCursor>()?;
    let after = cursor.map(|NameCursor { name, id }| (name, id));
    let rows = query
        .filter(search::is_in_name_index())
        .page_by(SORT_NAME, after, listing.limit + 1)
        .all()
        .await?;

    // Only the database can say how it sorts a name.
    let last_sort_name = match rows.get(listing.limit - 1) {
        Some(last) => reader.by_id::<Employee>(last.id).text(SORT_NAME).await?,
        None => None,
    };
    let page = listing.page(rows, |last| NameCursor {
        name: last_sort_name.clone().unwrap_or_default(),
        id: last.id.uuid(),
    });
    Ok(Page { total, ..page })
}

/// A position in a list by name. It holds the name, so that renaming someone does not move it.
struct NameCursor {
    name: String,
    id: Uuid,
}

impl NameCursor {
    fn parse(text: &str) -> Option<Self> {
        let (encoded_name, id) = text.split_once('.')?;
        let name = String::from_utf8(BASE64.decode(encoded_name).ok()?).ok()?;
        if name.contains('\0') {
            return None;
        }
        Some(Self {
            name,
            id: id.parse().ok()?,
        })
    }
}

impl fmt::Display for NameCursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", BASE64.encode(&self.name), self.id)
    }
}

impl FromStr for NameCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        Self::parse(text).ok_or(())
    }
}
