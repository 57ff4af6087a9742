//! The names of the exchange and the queues, as the broker knows them.

use lapin::types::ShortString;

use crate::error::Error;

#[derive(Clone)]
pub(super) struct Names {
    pub prefix: String,
    pub exchange: String,
}

impl Names {
    pub fn exchange(&self) -> Result<ShortString, Error> {
        self.queue(&self.exchange)
    }

    pub fn queue(&self, name: &str) -> Result<ShortString, Error> {
        short_string(&format!("{}{name}", self.prefix))
    }
}

pub(super) fn short_string(text: &str) -> Result<ShortString, Error> {
    ShortString::try_new(text)
        .map_err(|_| Error::Invalid("a name is over AMQP's limit of 255 bytes".into()))
}
