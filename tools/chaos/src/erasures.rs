//! Each erasure that a client was told of ends Complete, and leaves the person's address in no
//! table.

use std::{collections::HashSet, time::Instant};

use system_tests::{EMPLOYEE, listed};

use crate::{
    cluster::{Cluster, SETTLE_TIMEOUT, until},
    findings::Findings,
    load::Employee,
};

pub async fn violations(cluster: &Cluster, erased: &[Employee]) -> Vec<String> {
    let mut findings = Findings::default();
    let hr = &cluster.apis()[2 * EMPLOYEE];
    let mut unproved = Vec::new();
    let deadline = Instant::now() + SETTLE_TIMEOUT;
    for Employee { id, .. } in erased {
        let proof = async || hr.get(&format!("/api/employees/{id}/erasure")).await.body;
        if !until(deadline, async || proof().await["status"] == "Complete").await {
            unproved.push((id, proof().await));
        }
    }
    findings.none("erasure: never Complete", unproved);

    let emails: HashSet<&String> = erased.iter().map(|employee| &employee.email).collect();
    for (service, db) in cluster.system.databases.iter().enumerate() {
        let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'";
        for table in db.column::<String>(tables).await {
            let sql = format!(
                r"SELECT DISTINCT (regexp_matches(stored::text, 'person\d+@example\.com', 'g'))[1]
                  FROM {table} stored"
            );
            let left = db
                .column::<String>(&sql)
                .await
                .into_iter()
                .filter(|email| emails.contains(email));
            findings.none(
                &format!("erasure: still in {table} of {}", listed(service).name),
                left,
            );
        }
    }
    findings.0
}
