//! Finding assets.

use std::collections::BTreeSet;

use api_types::assets::AssetFilter;
use chrono::NaiveDate;
use sea_orm::{
    ColumnTrait, Condition,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{CustomFields, Result, Rows, TenantScope, any_of, text};
use uuid::Uuid;

use crate::{
    holders::model::{self as holder, EmployeeId},
    inventory::model::{Asset, AssetId, AssetStatus, Column, Entity, HOLDER, LOST_BY},
};

/// The assets that a list or an export shows.
pub fn filtered<'a>(scope: &'a impl TenantScope, filter: &AssetFilter) -> Rows<'a, Entity> {
    let status = filter.status.map(AssetStatus::from);
    let category_key = filter.category.as_deref().map(text::key);
    let holder_id = filter.holder_id.map(EmployeeId::from_uuid);
    let today = scope.today();

    scope
        .rows(Entity)
        .filter(Expr::cust("NOT voided"))
        .filter_if(filter.serial.as_deref(), has_serial)
        .filter_if(filter.tag.as_deref(), has_tag)
        .filter_if(status, |status| Column::Status.eq(status))
        .filter_if(category_key, |key| Column::CategoryKey.eq(key))
        .filter_if(holder_id, |holder_id| HOLDER.is(holder_id))
        .filter_if(filter.overdue, |overdue| {
            if overdue {
                is_overdue(today)
            } else {
                Column::DueOn.is_null().or(is_overdue(today).not())
            }
        })
        .filter(has_words(scope, filter.q.as_deref()))
}

/// Ignores letter case and leading zeros, as the index `ix_assets_serial` does.
pub fn has_serial(serial: &str) -> Expr {
    Expr::cust_with_values(
        "(serial IS NOT NULL
          AND lower_case(ltrim(serial, '0')) = (SELECT lower_case(ltrim($1, '0'))))",
        [text::clean(serial).as_ref()],
    )
}

fn has_tag(tag: &str) -> Expr {
    text::having_unique_key(["tag", "tag_key"], "status <> 'Retired'", tag)
}

fn is_overdue(today: NaiveDate) -> Expr {
    Column::DueOn.lt(today)
}

/// Each word must be in the asset's own text, or in its holder's name or number.
fn has_words(scope: &impl TenantScope, query: Option<&str>) -> Condition {
    let mut all_words = Condition::all();
    for word in &text::words(query) {
        let names_holder = Condition::any()
            .add(text::holds("name_key", word))
            .add(text::holds("number_key", word));
        let holders = scope.rows(holder::Entity).filter(names_holder);

        let has_word = Condition::any()
            .add(text::holds("search_text", word))
            .add(Column::HolderId.in_subquery(holders.ids_subquery()));
        all_words = all_words.add(has_word);
    }
    all_words
}

pub async fn by_ids(scope: &impl TenantScope, ids: Vec<Uuid>) -> Result<Vec<Asset>> {
    scope.rows(Entity).filter(any_of("id", ids)).all().await
}

pub async fn ids_held_by(scope: &impl TenantScope, id: EmployeeId) -> Result<Vec<AssetId>> {
    scope.rows(Entity).filter(HOLDER.is(id)).ids().await
}

/// The assets that any of these people holds or has lost.
pub async fn answered_for_by(
    scope: &impl TenantScope,
    people: &[EmployeeId],
) -> Result<Vec<Asset>> {
    let is_held = HOLDER.is_any_of(people.iter().copied());
    let is_lost = LOST_BY.is_any_of(people.iter().copied());
    scope.rows(Entity).filter(is_held.or(is_lost)).all().await
}

pub async fn answers_for_any(scope: &impl TenantScope, id: EmployeeId) -> Result<bool> {
    let is_theirs = Condition::any().add(HOLDER.is(id)).add(LOST_BY.is(id));
    let first = scope.rows(Entity).filter(is_theirs).one().await?;
    Ok(first.is_some())
}

/// The names of the custom fields that any asset has.
pub async fn custom_field_names(scope: &impl TenantScope) -> Result<BTreeSet<String>> {
    scope
        .rows(Entity)
        .filter(Column::Voided.eq(false))
        .texts(CustomFields::NAMES)
        .await
}
