//! Detects which browsers the user has installed, and how each is packaged.

use std::path::Path;

use crate::{
    base::home::Home,
    setup::{
        Registration,
        browser::{Family, Machine, System, find_family},
        launcher::quote,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packaging {
    Native,
    Flatpak,
    Snap,
}

#[derive(Clone, Copy, Debug)]
pub struct InstalledBrowser {
    pub family: Family,
    pub packaging: Packaging,
}

/// A browser counts as installed if its executable or its settings folder is found.
pub fn find_installed_browsers(machine: &Machine) -> Vec<InstalledBrowser> {
    let mut found = Vec::new();
    for family in Family::ALL {
        let is_linux = machine.system == System::Linux;
        let has_settings = family.user_data_dir(machine).join("Local State").exists();
        let signs = [
            (Packaging::Native, has_settings || find_family(family, machine).is_some()),
            (Packaging::Flatpak, is_linux && family.flatpak_user_data_dir(machine).exists()),
            (Packaging::Snap, is_linux && family.snap_dir(machine).is_some_and(|folder| folder.exists())),
        ];
        found.extend(
            signs.into_iter().filter(|sign| sign.1).map(|(packaging, _)| InstalledBrowser { family, packaging }),
        );
    }
    found
}

impl InstalledBrowser {
    pub fn name(self) -> String {
        match self.packaging {
            Packaging::Native => self.family.name().into(),
            packaging => format!("{} ({packaging:?})", self.family.name()),
        }
    }

    /// Returns where to register the host. Returns `None` for a Snap, which cannot start a program outside its sandbox.
    pub fn registration(self, machine: &Machine) -> Option<Registration> {
        match self.packaging {
            Packaging::Native => Some(Registration::everyday(self.family, machine)),
            Packaging::Flatpak => {
                Some(Registration::in_user_data_dir(&self.family.flatpak_user_data_dir(machine), machine.system))
            }
            Packaging::Snap => None,
        }
    }

    /// Returns advice for the user if the browser runs in a sandbox.
    pub fn caveat(self, home: &Home, binary: &Path) -> Option<String> {
        let name = self.name();
        let access = |path: &Path, mode| quote(&format!("--filesystem={}{mode}", path.display()));
        match self.packaging {
            Packaging::Native => None,
            Packaging::Flatpak => Some(format!(
                "{name} cannot see Tabtrace until you let it:\n  flatpak override --user {} {} {}",
                access(home.path(), ""),
                access(binary, ":ro"),
                self.family.flatpak_id()
            )),
            Packaging::Snap => Some(format!(
                "{name} is confined and cannot start Tabtrace's host. Use a browser from a .deb or .rpm. Or copy the \
                 extension's folder to one that is not hidden and load that: it then records and downloads, but \
                 stores nothing."
            )),
        }
    }
}
