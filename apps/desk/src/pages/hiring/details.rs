//! An application with its candidate and its opening, which every page about it needs.

use api_types::recruitment::{Application, Candidate, Opening};
use uuid::Uuid;

use crate::{api::ApiResult, context::RequestContext, lookup::Named, permission::Permission};

pub struct ApplicationDetails {
    pub application: Application,
    pub candidate: Candidate,
    pub opening: Opening,

    /// The application's path in the API.
    pub api_path: String,

    pub page_url: String,
}

impl ApplicationDetails {
    pub async fn fetch(context: &RequestContext, id: Uuid) -> ApiResult<Self> {
        context.require(Permission::Recruit)?;

        let api = context.recruitment();
        let api_path = format!("applications/{id}");
        let application: Application = api.get(&api_path).await?;

        let candidate_path = format!("candidates/{}", application.candidate_id);
        let opening_path = format!("openings/{}", application.opening_id);
        let (candidate, opening) =
            tokio::try_join!(api.get(&candidate_path), api.get(&opening_path))?;
        Ok(Self {
            application,
            candidate,
            opening,
            page_url: format!("/hiring/{api_path}"),
            api_path,
        })
    }

    /// The candidate's name.
    pub fn name(&self) -> String {
        self.candidate.name()
    }
}
