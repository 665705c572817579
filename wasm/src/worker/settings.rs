//! The user's choices, which last as long as the browser profile.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::{PrivacyRules, Result, buffered, rolling_buffer::BufferSettings, wire::CaptureOptions};

use crate::{
    driver::Grants,
    platform::{StorageArea, failure, platform, random_id},
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// A random id by which the daemon tells profiles apart.
    pub profile: String,
    /// The privacy lists that were entered in the popup.
    pub privacy: PrivacyRules,
    /// A cache of the lists in `config.toml`, so that they apply while the daemon is not running.
    pub host_privacy: PrivacyRules,
    /// The switches in the popup.
    pub extras: CaptureOptions,
    pub buffer: BufferSettings,
    pub grants: Grants,
    /// True from when the user presses Stop until they press "Allow again".
    pub are_callers_stopped: bool,
}

impl Settings {
    pub async fn load() -> Result<Self> {
        let mut settings: Self = match platform().load_text(StorageArea::Local).await? {
            Some(text) => buffered::from_text(&text).map_err(failure)?,
            None => Self::default(),
        };
        if settings.profile.is_empty() {
            settings.profile = random_id(8)?;
            settings.save().await?;
        }
        Ok(settings)
    }

    pub async fn save(&self) -> Result<()> {
        platform().save_text(StorageArea::Local, &json!(self).to_string()).await
    }

    /// The popup's lists and those of `config.toml` together.
    pub fn rules(&self) -> PrivacyRules {
        let mut rules = self.privacy.clone();
        rules.extend(self.host_privacy.clone());
        rules
    }
}
