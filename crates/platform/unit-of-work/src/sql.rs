//! SQL that no entity expresses.

use sea_orm::{DbBackend, Statement, Value};

/// A statement whose `$1` is the tenant. The scope that runs it binds that, and the caller's values
/// from `$2` on.
#[derive(Clone, Copy)]
pub struct TenantSql(pub(crate) &'static str);

impl TenantSql {
    /// Use [`tenant_sql!`](crate::tenant_sql), which makes the check while compiling.
    #[doc(hidden)]
    pub const fn checked(sql: &'static str) -> Self {
        // It looks for a `$1` that is not the start of `$10` or the like.
        let mut rest = sql.as_bytes();
        loop {
            match rest {
                [] => {
                    panic!("this SQL has no tenant: it must use $1, which is bound to the tenant")
                }
                [b'$', b'1', after @ ..] if !matches!(after, [b'0'..=b'9', ..]) => {
                    return Self(sql);
                }
                [_, after @ ..] => rest = after,
            }
        }
    }
}

/// Makes a [`TenantSql`]. SQL that does not use `$1` does not compile.
#[macro_export]
macro_rules! tenant_sql {
    ($sql:expr) => {{
        const SQL: $crate::TenantSql = $crate::TenantSql::checked($sql);
        SQL
    }};
}
pub(crate) use tenant_sql;

pub(crate) fn statement(
    sql: impl Into<String>,
    values: impl IntoIterator<Item = Value>,
) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}
