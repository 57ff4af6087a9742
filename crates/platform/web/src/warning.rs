//! A create's warnings. The record is saved all the same, since two people can have one name.

use api_types::common::{Created, Warning};
use unit_of_work::{Aggregate, Tracked, id_of};

use crate::{
    reply::{Answer, Success},
    unit::AnsweringUnit,
};

impl AnsweringUnit {
    /// As [`created`](Self::created), with warnings in the answer.
    pub async fn created_with<A: Aggregate>(
        self,
        collection: &str,
        mut resource: Tracked<A>,
        warnings: Vec<Warning>,
    ) -> Answer {
        self.save(&mut resource).await?;
        let location = format!("{collection}/{}", id_of(&*resource));
        let created = Created {
            record: &*resource,
            warnings,
        };
        self.answer(Success::showing(&*resource, &created)?.created_at(location))
            .await
    }
}
