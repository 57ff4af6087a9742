//! The routes under `/api/events` and `/api/webhooks`, and a person's own data.

mod actions;
mod feed;
mod privacy;
mod view;
mod webhooks;

use service_host::Routes;
use unit_of_work::{Result, Tracked, Unit};

use crate::{db::producers, domain::Webhook};

pub fn routes() -> Routes {
    feed::routes()
        .merge(webhooks::routes())
        .merge(actions::routes())
        .merge(privacy::routes())
}

/// Saves a user's change, which a restore must not undo unnoticed.
async fn save(unit: &Unit, webhook: &mut Tracked<Webhook>) -> Result<()> {
    if webhook.is_changed() {
        producers::have_witnessed(unit).await?;
    }
    unit.save(webhook).await
}
