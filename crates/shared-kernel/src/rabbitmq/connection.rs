//! One connection: its channels, what was declared on it, and whether it can still be trusted.
//!
//! A connection can be half-open, so the driver's word that it is connected proves little. Each
//! call therefore has a time limit, and one that meets an outage *abandons* the connection. Its
//! owner then connects anew.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use lapin::{Channel, options::ConfirmSelectOptions};
use tokio::time::{sleep, timeout};

use super::{
    errors::{REPLY_SUCCESS, unavailable},
    names::Names,
};
use crate::{broker::Queue, error::Error, mutex::lock, timeout::with_timeout};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// For what a working broker does at once: opening a channel, or closing.
pub(super) const QUICK_CALL_TIMEOUT: Duration = Duration::from_secs(2);
const BLOCKED_POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Connection {
    pub amqp: lapin::Connection,

    /// The index of its URL among the broker's.
    pub node: usize,

    pub names: Names,
    idle_channels: Mutex<Vec<Channel>>,
    declared: Mutex<Vec<Queue>>,
    is_abandoned: AtomicBool,
}

impl Connection {
    pub fn new(amqp: lapin::Connection, node: usize, names: Names) -> Self {
        Self {
            amqp,
            node,
            names,
            idle_channels: Mutex::default(),
            declared: Mutex::default(),
            is_abandoned: AtomicBool::new(false),
        }
    }

    pub fn is_usable(&self) -> bool {
        self.amqp.status().connected() && !self.is_abandoned()
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Ordering::Relaxed)
    }

    pub fn is_blocked(&self) -> bool {
        self.amqp.status().blocked()
    }

    /// Makes the next use connect, and declare, anew.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    /// Runs a call under the time limit, and abandons the connection after an outage. A blocked
    /// connection is kept, since it alone will hear of the unblocking.
    pub async fn call<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let blocked = async {
            while !self.is_blocked() {
                sleep(BLOCKED_POLL_INTERVAL).await;
            }
        };
        tokio::select! {
            biased;
            result = with_timeout(CALL_TIMEOUT, "broker", call) => {
                if matches!(result, Err(Error::Unavailable(_))) {
                    self.abandon();
                }
                result
            }
            () = blocked => Err(Error::Blocked),
        }
    }

    /// Whether the broker still answers on this connection, and does the work of its virtual host.
    pub async fn is_responsive(&self) -> bool {
        let opened = timeout(QUICK_CALL_TIMEOUT, self.amqp.create_channel()).await;
        matches!(opened, Ok(Ok(_)))
    }

    /// A confirming channel for the caller alone. After any error it is dropped, not put back.
    pub async fn take_channel(&self) -> Result<Channel, Error> {
        let idle = lock(&self.idle_channels).pop();
        if let Some(channel) = idle
            && channel.status().connected()
        {
            return Ok(channel);
        }

        let channel = self.amqp.create_channel().await.map_err(unavailable)?;
        channel
            .confirm_select(ConfirmSelectOptions::default())
            .await
            .map_err(unavailable)?;
        Ok(channel)
    }

    pub fn put_back(&self, channel: Channel) {
        lock(&self.idle_channels).push(channel);
    }

    pub fn has_declared(&self, queues: &[Queue]) -> bool {
        let declared = lock(&self.declared);
        queues.iter().all(|queue| declared.contains(queue))
    }

    pub fn note_declared(&self, queues: &[Queue]) {
        let mut declared = lock(&self.declared);
        declared.retain(|queue| !queues.contains(queue));
        declared.extend_from_slice(queues);
    }

    /// A connection that does not close in time ends when it is dropped.
    pub async fn close(&self) {
        let closing = self.amqp.close(REPLY_SUCCESS, "done".into());
        let _ = timeout(QUICK_CALL_TIMEOUT, closing).await;
    }
}
