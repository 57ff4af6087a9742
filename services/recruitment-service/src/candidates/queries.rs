//! Finding and locking candidates.

use api_types::recruitment::CandidateFilter;
use sea_orm::{ColumnTrait, FromQueryResult};
use unit_of_work::{Error, Result, Rows, TenantScope, Unit, any_of, tenant_sql, text};
use uuid::Uuid;

use super::model::{Candidate, CandidateId, Column, Entity};

pub fn filtered<'a>(scope: &'a impl TenantScope, filter: &CandidateFilter) -> Rows<'a, Entity> {
    let email_key = filter.email.as_deref().map(text::key);
    scope
        .rows(Entity)
        .filter_if(email_key, |key| Column::EmailKey.eq(key))
        .filter_if(filter.ids.as_ref(), |ids| any_of("id", ids.0.clone()))
        .filter(text::matching(filter.q.as_deref()))
}

pub fn with_ids(scope: &impl TenantScope, ids: Vec<Uuid>) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(any_of("id", ids))
}

/// Reads a candidate under a shared lock, so that they cannot be erased until the unit ends.
pub async fn hold_candidate(unit: &Unit, id: CandidateId) -> Result<Candidate> {
    unit.lock_shared(id).await?.ok_or_else(|| Error::Invalid {
        code: "unknown_candidate",
        field: "candidateId",
        message: "there is no such candidate".into(),
    })
}

#[derive(FromQueryResult)]
struct IdRow {
    id: CandidateId,
}

/// Up to five candidates who have this name and this phone number, however each is written. Only a
/// number's last seven digits count.
pub async fn with_name_and_phone(
    scope: &impl TenantScope,
    first_name: &str,
    last_name: Option<&str>,
    phone: &str,
) -> Result<Vec<CandidateId>> {
    // The comparison of the numbers is that of the index `ix_candidates_phone`. `+ 0` keeps the
    // planner off the index by tenant.
    let sql = tenant_sql!(
        r"SELECT id
          FROM candidates
          WHERE phone IS NOT NULL
            AND right(regexp_replace(phone, '\D', '', 'g'), 7)
                = nullif(right(regexp_replace($4, '\D', '', 'g'), 7), '')
            AND plain_text(concat_ws(' ', first_name, last_name))
                = plain_text(concat_ws(' ', $2::text, $3::text))
            AND tenant_id + 0 = $1
          ORDER BY created_at_utc
          LIMIT 5"
    );
    let clean = |typed| text::clean(typed).into_owned();
    let values = [
        clean(first_name).into(),
        last_name.map(clean).into(),
        clean(phone).into(),
    ];
    let rows: Vec<IdRow> = scope.query(sql, values).await?;
    Ok(rows.into_iter().map(|row| row.id).collect())
}
