//! In a migrated database, only the kernel's own SQL names its tables and internal functions.
//!
//! The architecture tests check the same for the Rust code. They cannot judge the migrations, since
//! a released one stays as it is though a later one has replaced what it made.

use crate::support::company::Company;

const PUBLIC_SQL: &str = include_str!("../../../../../crates/shared-kernel/sql/public.sql");

const KERNEL_NAMES: &str = "
    SELECT tablename::text
    FROM pg_tables
    WHERE tablename ~ '^(outbox|inbox)_'
    UNION
    SELECT proname::text
    FROM pg_proc
    WHERE proname ~ '^(outbox|inbox)_'";

/// The definitions of a service's own functions, views and triggers. The kernel makes the triggers
/// of its rewind hooks itself.
const OWN_DEFINITIONS: &str = "
    SELECT pg_get_functiondef(oid)
    FROM pg_proc
    WHERE pronamespace = current_schema()::regnamespace
      AND prokind IN ('f', 'p')
      AND proname !~ '^(outbox|inbox)_'
    UNION ALL
    SELECT definition
    FROM pg_views
    WHERE schemaname = current_schema()
    UNION ALL
    SELECT pg_get_triggerdef(oid)
    FROM pg_trigger
    WHERE NOT tgisinternal AND tgfoid::regproc::text <> 'outbox_call_rewind_hook'";

#[tokio::test]
async fn no_function_view_or_trigger_of_a_service_names_the_kernels_internals() {
    let company = Company::with_integration().await;

    for db in &company.databases {
        let mut internal_names: Vec<String> = db.column(KERNEL_NAMES).await;
        internal_names.retain(|name| !PUBLIC_SQL.contains(&format!("FUNCTION {name}(")));
        assert!(internal_names.contains(&"outbox_messages".to_owned()));

        let definitions: Vec<String> = db.column(OWN_DEFINITIONS).await;
        assert!(!definitions.is_empty());
        for definition in definitions {
            let internal = definition
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .find(|word| internal_names.iter().any(|name| name == word));
            assert_eq!(internal, None, "{definition}");
        }
    }
}
