//! A value with a dirty flag, so that only what has changed is serialised again.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize};
use tabtrace_schema::Result;

use crate::platform::failure;

/// Any mutable borrow sets the dirty flag. Code that runs in every round should therefore check through a shared borrow
/// whether it has something to change.
pub struct Tracked<T> {
    value: T,
    is_dirty: bool,
    /// The value may have changed in a way that need not be persisted at once.
    is_stale: bool,
    /// The value as it was last serialised.
    json: String,
    /// Rises each time that `json` changes.
    revision: u64,
}

impl<T> Tracked<T> {
    pub fn new(value: T) -> Self {
        Self { value, is_dirty: true, is_stale: false, json: String::new(), revision: 0 }
    }

    /// The same number means that the value was the same when it was last serialised.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn mark_dirty(&mut self) {
        self.is_dirty = true;
    }

    /// Borrows the value for a change that is persisted with the next write, but is no reason to write.
    pub fn lazily_mut(&mut self) -> &mut T {
        self.is_stale = true;
        &mut self.value
    }

    /// Borrows the value without setting the flag, to change fields that are not serialised.
    pub fn untracked_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// The part of [`Tracked`] that does not depend on the value's type.
pub trait CachedJson {
    /// Serialises the value if it is dirty, or with `is_thorough` if it may have changed at all. Returns true if the JSON
    /// differs from before.
    fn refresh(&mut self, is_thorough: bool) -> Result<bool>;
    fn is_stale(&self) -> bool;
    fn json(&self) -> &str;
}

impl<T: Serialize> CachedJson for Tracked<T> {
    fn refresh(&mut self, is_thorough: bool) -> Result<bool> {
        if !self.is_dirty && self.is_stale && !is_thorough {
            return Ok(false);
        }
        if !self.is_dirty && !self.is_stale {
            #[cfg(test)]
            assert_eq!(
                serde_json::to_string(&self.value).map_err(failure)?,
                self.json,
                "changed without being marked dirty"
            );
            return Ok(false);
        }
        let json = serde_json::to_string(&self.value).map_err(failure)?;
        let has_changed = json != self.json;
        self.revision += u64::from(has_changed);
        self.json = json;
        (self.is_dirty, self.is_stale) = (false, false);
        Ok(has_changed)
    }

    fn is_stale(&self) -> bool {
        self.is_stale
    }

    fn json(&self) -> &str {
        &self.json
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.is_dirty = true;
        &mut self.value
    }
}

impl<T: Default> Default for Tracked<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Tracked<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::new)
    }
}
