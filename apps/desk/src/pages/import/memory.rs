//! The choices that a browser remembers for its next files. They are in a cookie, since the desk
//! has no database.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
    response::Response,
};

use super::{
    recipe::{Digest, Recipe, digest},
    uploads::Kind,
};
use crate::{
    cookies::{Cookies, add_to},
    header_limits,
    outcome::Stop,
    trouble::Trouble,
    visit::Visit,
};

const COOKIE: &str = "import";
/// It is long enough for a quarterly file, and starts anew with each import that is remembered.
const LIFE_SECONDS: i64 = 180 * 24 * 3600;

pub struct Memory {
    cookies: Arc<Cookies>,
    /// There is none in `open` mode.
    tenant: Option<i64>,
    /// Newest first, and of all tenants that this browser has worked for.
    recipes: Vec<Recipe>,
}

impl<S: Sync> FromRequestParts<S> for Memory {
    type Rejection = Stop;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Stop> {
        let tenant = Visit::from_request_parts(parts, state)
            .await?
            .session
            .and_then(|session| session.tenant);
        let cookies: Arc<Cookies> = parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(Trouble::not_found)?;
        Ok(Self {
            tenant,
            recipes: cookies.read(&parts.headers, COOKIE).unwrap_or_default(),
            cookies,
        })
    }
}

fn fit(recipes: &[Recipe]) -> bool {
    serde_json::json!(recipes).to_string().len() <= header_limits::IMPORT_CHOICES_BYTES
}

pub fn has_room_for(recipe: &Recipe) -> bool {
    fit(std::slice::from_ref(recipe))
}

impl Memory {
    pub fn scope(&self, kind: Kind) -> Digest {
        digest(&format!(
            "{} {}",
            self.tenant.unwrap_or_default(),
            kind.collection()
        ))
    }

    pub fn recipes(&self, kind: Kind) -> Vec<Recipe> {
        self.recipes
            .iter()
            .filter(|recipe| recipe.scope == self.scope(kind))
            .cloned()
            .collect()
    }

    /// The oldest recipes give way to it.
    pub fn remember(&mut self, recipe: Recipe) {
        if !has_room_for(&recipe) {
            return;
        }
        self.recipes
            .retain(|other| (other.scope, other.headers) != (recipe.scope, recipe.headers));
        self.recipes.insert(0, recipe);
        while !fit(&self.recipes) {
            self.recipes.pop();
        }
    }

    pub fn forget(&mut self, kind: Kind, headers: Digest) {
        let scope = self.scope(kind);
        self.recipes
            .retain(|recipe| (recipe.scope, recipe.headers) != (scope, headers));
    }

    /// Those of other tenants stay.
    pub fn forget_all(&mut self) {
        let scopes = Kind::ALL.map(|kind| self.scope(kind));
        self.recipes
            .retain(|recipe| !scopes.contains(&recipe.scope));
    }

    /// Sets the cookie with this answer, or removes it if it would be empty.
    pub fn saved_with(self, mut response: Response) -> Response {
        let seconds = if self.recipes.is_empty() {
            0
        } else {
            LIFE_SECONDS
        };
        let cookie: HeaderMap = self.cookies.write(COOKIE, &self.recipes, Some(seconds));
        add_to(response.headers_mut(), &cookie);
        response
    }
}
