//! What the scenarios share.

use serde_json::Value;
use system_tests::Api;

/// The first two have the same records, and the first also has the troubles. The third has the
/// other scenarios.
pub const TENANTS: [u8; 3] = [1, 2, 3];
pub const FAR_FUTURE: &str = "2099-01-05";

/// Makes a record, and takes it through actions, each with its body.
pub async fn create_and_act(
    api: &Api,
    collection: &str,
    record: Value,
    actions: &[(&str, Value)],
) -> String {
    let record = api.create(collection, record).await;
    for (action, body) in actions {
        api.act_with(&record, action, body.clone()).await.ok();
    }
    record
}
