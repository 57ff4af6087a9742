//! Every page that a link leads to is accessible and fits the screen, with and without data.

use serde_json::json;

use super::{clerk::Clerk, crawl::crawl};
use crate::support::company::Company;

async fn audit_all(clerk: &Clerk, state: &str) -> usize {
    crawl(async |path| {
        if path.starts_with("/export") || path.ends_with("/data") {
            assert_eq!(clerk.fetch(path).await.status, 200, "{path}");
            return Vec::new();
        }
        clerk.visit(path).await;
        let status = clerk
            .value("performance.getEntriesByType('navigation')[0].responseStatus")
            .await;
        assert_eq!(status, json!(200), "{path}");
        assert_eq!(
            clerk.texts(".missing").await,
            Vec::<String>::new(),
            "{path}"
        );
        clerk.audit(&format!("{state}{path}")).await;

        let links = clerk
            .value("[...document.links].map((link) => link.getAttribute('href'))")
            .await;
        serde_json::from_value(links).unwrap()
    })
    .await
}

#[tokio::test]
async fn every_page_is_sound_when_empty_and_with_the_sample_data() {
    let company = Company::with_integration().await;
    let clerk = Clerk::at(&company, &[]).await;
    assert!(audit_all(&clerk, "empty").await > 20);
    clerk.visit("/").await;
    clerk.choose("Load sample data").await;
    clerk.sees("The sample data is loaded").await;
    company.settle().await;
    assert!(audit_all(&clerk, "full").await > 40);

    clerk.visit("/").await;
    let lines = |card: usize| format!(".cards .card:nth-child({card}) .person > div > a");
    assert_eq!(
        clerk.texts(&lines(1)).await,
        ["Arjun Nair", "Maja Kowalska", "Noor Haddad", "Theo Laurent"]
    );
    assert_eq!(
        clerk.texts(&lines(2)).await,
        ["Ethan Walsh", "Nadia Petrova"]
    );
    assert_eq!(
        clerk.texts(&lines(4)).await,
        ["Marco Bianchi", "Anders Holm"]
    );
    assert_eq!(
        clerk.texts(&lines(5)).await,
        ["Camila Rojas", "Tunde Bakare", "Ingrid Solberg"]
    );
    assert!(clerk.texts(".welcome").await.is_empty());

    clerk.choose("Org chart").await;
    clerk.choose("Mei Sato").await;
    assert_eq!(
        clerk.texts(".chart > .node .person a").await,
        ["Helena Okafor", "Priya Raman", "Mei Sato"]
    );
    assert_eq!(
        clerk.texts(".teams .node a").await,
        ["Amara Diallo", "Ravi Kapoor", "Jonas Müller", "Ethan Walsh"]
    );

    clerk.choose("Reports").await;
    assert_eq!(
        clerk.texts(".ranking strong").await,
        ["11", "8", "6", "3", "2", "1", "2", "0", "1", "0"]
    );
    assert_eq!(clerk.texts(".plot circle").await.len(), 12);
}
