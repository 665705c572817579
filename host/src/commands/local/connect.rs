//! The `connect` command, which makes a browser on another machine a profile. This process is that browser's relay, so
//! it stays until it is ended, and its memory is the only place that has the address.

use std::{pin::pin, time::Duration};

use serde::Serialize;
use tabtrace_schema::wire::Hello;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
        signals::interrupted,
    },
    commands::{BrowserStop, ProfileStatus, RecordStop, Status, client},
    setup::{
        extension,
        remote::{Address, RelayNews, RemoteRelay},
    },
};

/// Less than the daemon waits for a recording's browser.
const RECONNECT_WITHIN: Duration = Duration::from_secs(60);
const LISTED_TIMEOUT: Duration = Duration::from_secs(30);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Connect {
    /// The browser's DevTools address (http, https, ws or wss), or env:NAME for the one in that variable
    ///
    /// Use env:NAME for an address with a key in it, which keeps the key out of the process list.
    #[arg(value_name = "CDP_URL")]
    address: String,
    /// The extension's folder on the browser's machine, to load it from if it is missing or outdated
    #[arg(long, value_name = "DIR")]
    extension_path: Option<String>,
    /// The browser is nobody's own: as in a launched one, callers need no grants and may run code
    #[arg(long)]
    dedicated: bool,
}

#[derive(Serialize)]
struct Connected<'a> {
    profile: &'a str,
    browser: &'a str,
    host: String,
    is_dedicated: bool,
}

impl Connect {
    pub async fn run(self, home: &Home, json: bool) -> Result<()> {
        let address = Address::from_argument(&self.address, &["http", "https", "ws", "wss"])?;
        let relay = RemoteRelay {
            home,
            address: &address,
            extension_path: self.extension_path.as_deref(),
            is_dedicated: self.dedicated,
            grid_files: None,
            reconnect_within: RECONNECT_WITHIN,
        };
        let (leave, (sender, mut news)) = (CancellationToken::new(), mpsc::unbounded_channel());
        let mut relaying =
            pin!(relay.run(&leave, async |id| require_unused(home, id).await, |item| drop(sender.send(item))));
        let attending = async {
            let (mut profile, mut is_connected) = (None, false);
            let reporting = async {
                while let Some(item) = news.recv().await {
                    is_connected = matches!(item, RelayNews::Connected(_));
                    match item {
                        RelayNews::Connected(_) if profile.is_some() => output::note("Connected again."),
                        RelayNews::Connected(hello) => {
                            wait_until_listed(home, profile.insert(hello.profile.clone())).await?;
                            self.announce(&hello, &address, json)?;
                        }
                        RelayNews::Interrupted => output::note(&format!(
                            "The connection to {address} has dropped. The browser keeps what it records. Trying again \
                             for {} s.",
                            RECONNECT_WITHIN.as_secs()
                        )),
                    }
                }
                Ok(())
            };
            let outcome = tokio::select! { () = interrupted() => Ok(()), failed = reporting => failed };
            if let Some(profile) = profile.filter(|_| is_connected) {
                tokio::select! { () = release(home, &profile) => {}, () = interrupted() => {} }
            }
            outcome
        };
        tokio::select! {
            ended = &mut relaying => ended?,
            outcome = attending => {
                leave.cancel();
                outcome.and(relaying.await)?;
            }
        }
        output::note("Disconnected. The browser stays open.");
        Ok(())
    }

    fn announce(&self, Hello { profile, browser, build, .. }: &Hello, address: &Address, json: bool) -> Result<()> {
        if build != extension::BUILD {
            output::note(&format!(
                "The browser has another build of this version's extension ({build}; this one is {}).",
                extension::BUILD
            ));
        }
        let grants = match self.dedicated {
            true => "",
            false => {
                "\nIt counts as a person's own: they grant each site in its popup. If it is nobody's, add --dedicated."
            }
        };
        let human = format!("{browser} at {address} is connected: profile {profile}.{grants}\nCtrl-C disconnects it.");
        output::print(
            json,
            &Connected { profile, browser, host: address.to_string(), is_dedicated: self.dedicated },
            &human,
        )
    }
}

async fn find_profile(home: &Home, id: &str) -> Result<Option<ProfileStatus>> {
    Ok(client::call(home, Status {}).await?.profiles.into_iter().find(|profile| profile.id == id))
}

/// Browsers that were started from copies of one profile folder have one id, and would get each other's commands.
pub(super) async fn require_unused(home: &Home, id: &str) -> Result<()> {
    let Some(ProfileStatus { browser, .. }) = find_profile(home, id).await? else { return Ok(()) };
    let message = format!(
        "the profile {id} is connected already, in {browser}. If this browser's profile folder is a copy of that one's, \
         start it with a new --user-data-dir"
    );
    Err(Error::new(ErrorCode::NotPermitted, message))
}

/// Waits until commands can name the profile.
pub(super) async fn wait_until_listed(home: &Home, id: &str) -> Result<()> {
    let waiting = async {
        while find_profile(home, id).await?.is_none() {
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    };
    let late = || Error::new(ErrorCode::Timeout, "the daemon did not take the browser; see `tabtrace doctor`");
    timeout(LISTED_TIMEOUT, waiting).await.map_err(|_| late())?
}

/// Ends what is running in a browser that is about to be disconnected, so that each trace is whole and the browser does
/// not go on recording with nobody to stop it.
pub(super) async fn release(home: &Home, id: &str) {
    let profile = || Some(id.to_owned());
    let ending = async {
        // A profile can have several recordings, and each stop ends one.
        while find_profile(home, id).await?.is_some_and(|profile| profile.recording.is_some()) {
            if client::call(home, RecordStop { profile: profile(), ..RecordStop::default() }).await.is_err() {
                sleep(Duration::from_millis(100)).await;
            }
        }
        client::call(home, BrowserStop { profile: profile() }).await
    };
    timeout(RELEASE_TIMEOUT, ending).await.ok();
}
