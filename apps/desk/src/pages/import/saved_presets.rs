//! The presets that a browser keeps for its next files. They are in a cookie, since the desk has no
//! database.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
    response::Response,
};

use super::{
    kind::ImportKind,
    preset::{Digest, Preset, digest},
};
use crate::{
    context::RequestContext,
    cookies::{Cookies, append_cookies},
    header_limits,
    input::extension,
    response::EarlyResponse,
};

const COOKIE: &str = "import";

/// Long enough for a quarterly file. It starts anew with each import that is remembered.
const COOKIE_SECONDS: i64 = 180 * 24 * 3600;

pub struct SavedPresets {
    cookies: Arc<Cookies>,

    /// `None` in `open` mode.
    tenant: Option<i64>,

    /// Newest first, and of all tenants that this browser has worked for.
    presets: Vec<Preset>,
}

impl<S: Sync> FromRequestParts<S> for SavedPresets {
    type Rejection = EarlyResponse;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, EarlyResponse> {
        let context: RequestContext = extension(parts)?;
        let cookies: Arc<Cookies> = extension(parts)?;
        Ok(Self {
            tenant: context.session.and_then(|session| session.tenant),
            presets: cookies.read(&parts.headers, COOKIE).unwrap_or_default(),
            cookies,
        })
    }
}

fn fit_together(presets: &[Preset]) -> bool {
    serde_json::json!(presets).to_string().len() <= header_limits::IMPORT_CHOICES_BYTES
}

pub fn fits_in_cookie(preset: &Preset) -> bool {
    fit_together(std::slice::from_ref(preset))
}

impl SavedPresets {
    /// The [`Preset::scope`] of this tenant's presets for this kind of file.
    pub fn scope(&self, kind: ImportKind) -> Digest {
        let tenant = self.tenant.unwrap_or_default();
        digest(&format!("{tenant} {}", kind.collection()))
    }

    pub fn for_kind(&self, kind: ImportKind) -> Vec<Preset> {
        self.presets
            .iter()
            .filter(|preset| preset.scope == self.scope(kind))
            .cloned()
            .collect()
    }

    /// Adds a preset. The oldest ones give way if the cookie is full.
    pub fn remember(&mut self, preset: Preset) {
        if !fits_in_cookie(&preset) {
            return;
        }
        self.remove(preset.scope, preset.headers);
        self.presets.insert(0, preset);
        while !fit_together(&self.presets) {
            self.presets.pop();
        }
    }

    fn remove(&mut self, scope: Digest, headers: Digest) {
        self.presets
            .retain(|preset| preset.scope != scope || preset.headers != headers);
    }

    pub fn forget(&mut self, kind: ImportKind, headers: Digest) {
        self.remove(self.scope(kind), headers);
    }

    /// Forgets this tenant's presets. Those of other tenants stay.
    pub fn forget_all(&mut self) {
        let scopes = ImportKind::ALL.map(|kind| self.scope(kind));
        self.presets
            .retain(|preset| !scopes.contains(&preset.scope));
    }

    /// Sets the cookie with this response, or removes it if it would be empty.
    pub fn save_with(self, mut response: Response) -> Response {
        let seconds = if self.presets.is_empty() {
            0
        } else {
            COOKIE_SECONDS
        };
        let cookie: HeaderMap = self.cookies.write(COOKIE, &self.presets, Some(seconds));
        append_cookies(response.headers_mut(), &cookie);
        response
    }
}
