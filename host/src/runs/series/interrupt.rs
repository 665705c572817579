//! The user's request to stop a series.

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};

/// One signal listener for a whole series, since Ctrl-C may come between two runs.
#[derive(Clone)]
pub struct Interrupt(Shared<BoxFuture<'static, ()>>);

impl Interrupt {
    pub fn on_ctrl_c() -> Self {
        Self::on(async {
            if tokio::signal::ctrl_c().await.is_err() {
                std::future::pending().await
            }
        })
    }

    pub fn on(signal: impl Future<Output = ()> + Send + 'static) -> Self {
        let interrupt = Self(signal.boxed().shared());
        // Tokio installs a signal's handler at the first poll.
        interrupt.has_come();
        interrupt
    }

    pub fn has_come(&self) -> bool {
        self.0.clone().now_or_never().is_some()
    }

    pub async fn wait(&self) {
        self.0.clone().await;
    }
}
