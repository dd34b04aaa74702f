//! The time by which scalers answer and feeds are polled.

use std::time::Duration;

use tokio::sync::watch;

use crate::trace::time::Time;

const TICK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Clock {
    Wall,
    /// Shows what it is sent, so that weeks can pass in seconds.
    Driven(watch::Receiver<i64>),
}

impl Clock {
    pub fn now(&self) -> i64 {
        match self {
            Self::Wall => Time::now().0,
            Self::Driven(time) => *time.borrow(),
        }
    }

    /// Waits for a second, or until the clock is moved.
    pub async fn tick(&mut self) {
        match self {
            Self::Wall => tokio::time::sleep(TICK).await,
            Self::Driven(time) => {
                tokio::select! { Ok(()) = time.changed() => {}, () = tokio::time::sleep(TICK) => {} }
            }
        }
    }
}
