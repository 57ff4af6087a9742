//! Settings that only one service has, and the work that it starts from them.

use clap::{ArgMatches, Command};

use crate::background::Background;

/// A service's own settings, which are read beside the host's. See
/// [`ServiceBuilder::settings`](crate::ServiceBuilder::settings).
pub trait OwnSettings: clap::Args + 'static {
    /// Called once the database is ready, and before any request is answered. An error ends the
    /// service.
    fn start(self, background: &mut Background) -> anyhow::Result<()>;
}

/// Calls [`OwnSettings::start`] on the settings that were read.
pub(crate) type StartHook = Box<dyn FnOnce(&mut Background) -> anyhow::Result<()>>;

/// Reads one type of [`OwnSettings`], so that a [`Service`](crate::Service) needs no type
/// parameter.
#[derive(Clone, Copy)]
pub(crate) struct OwnSettingsParser {
    pub add_arguments: fn(Command) -> Command,

    /// Exits with a message that names the setting if one is bad.
    pub parse: fn(&ArgMatches) -> StartHook,
}

impl OwnSettingsParser {
    /// For a service that has no settings of its own.
    pub const NONE: Self = Self {
        add_arguments: |command| command,
        parse: |_| Box::new(|_| Ok(())),
    };

    pub fn of<S: OwnSettings>() -> Self {
        Self {
            add_arguments: S::augment_args,
            parse: |matches| {
                let settings = S::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
                Box::new(|background| settings.start(background))
            },
        }
    }
}
