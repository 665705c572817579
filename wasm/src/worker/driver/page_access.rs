//! Applying the access rules to the worker's current state: what may callers reach, read and be told?

use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Result};

use crate::{
    driver::{Access, Driving, Grants, Owner, origin_of},
    platform::{now, platform},
    recorder::{LiveDocument, Recorder, TabId},
    secrets::Redactor,
    worker::{partition::Partition, recording::Recording, session_storage::SessionState},
};

/// A page's documents, divided by whether the caller may read them.
#[derive(Default)]
pub struct Documents {
    /// The main document comes first.
    pub open: Vec<LiveDocument>,
    pub closed: Vec<(LiveDocument, Access)>,
}

/// Whether whoever has the tab may use the URL.
pub fn access_to(recording: &Recording, tab: TabId, url: &str) -> Access {
    access_of(recording, recording.session.driving.owner_of(tab), url)
}

fn access_of(recording: &Recording, owner: Owner, url: &str) -> Access {
    recording.session.driving.access_of(owner, url, &recording.settings.grants, &recording.settings.rules())
}

/// Checks a URL again after the user has allowed it, because the policy may have changed while they were being asked.
pub fn require_open(recording: &Recording, tab: TabId, url: &str) -> Result<()> {
    match access_to(recording, tab, url) {
        Access::Open => Ok(()),
        Access::Refused(error, _) => Err(error),
        Access::Ask(origin) => Err(Error::new(ErrorCode::NotGranted, format!("{origin} is no longer granted."))
            .with_evidence(json!({ "origin": origin }))),
    }
}

/// Returns whether the page may be read, its URL, and its documents if the main document has a sensor.
pub fn documents_of(recording: &Recording, tab: TabId) -> (Access, String, Option<Documents>) {
    let recorder = recording.session.recorder_in(tab);
    let [url, _] = recorder.and_then(|recorder| recorder.page_of(tab)).unwrap_or_default();
    let Some(shown) = recorder.and_then(|recorder| recorder.documents_in(tab)) else {
        return (if url.is_empty() { Access::Open } else { access_to(recording, tab, &url) }, url, None);
    };
    // A blank or `srcdoc` document has the origin of the document that made it.
    let access_to_document = |document: &LiveDocument| match document.url.split(':').next() {
        Some("about" | "data") if document.origin == "null" => Access::Open,
        Some("about" | "data") => access_to(recording, tab, &document.origin),
        _ => access_to(recording, tab, &document.url),
    };
    let is_restricted = |access: &Access| *access != Access::Open;
    let page_restriction =
        [access_to(recording, tab, &url), access_to_document(&shown[0])].into_iter().find(is_restricted);
    let mut documents = Documents::default();
    for document in &shown {
        let with_ancestors = std::iter::successors(Some(document), |child| {
            shown.iter().find(|parent| Some(&parent.id) == child.parent.as_ref())
        });
        match with_ancestors.map(access_to_document).find(is_restricted) {
            None if page_restriction.is_none() => documents.open.push(document.clone()),
            restriction => documents.closed.push((document.clone(), restriction.unwrap_or(Access::Open))),
        }
    }
    (page_restriction.unwrap_or(Access::Open), url, Some(documents))
}

/// Redacts a page's URL and title for a caller. Of a page that the caller may not read, only the origin is left.
pub fn redact_url_and_title(recording: &Recording, owner: Owner, [url, title]: [String; 2]) -> [String; 2] {
    let rules = recording.settings.rules();
    let known = recording.session.recorder(owner).map_or(recording.session.known_secrets(), Recorder::known);
    let redactor = Redactor { known, rules: &rules };
    if access_of(recording, owner, &url) == Access::Open {
        return [redactor.url(&url, now()), redactor.shown(&title, "", now())];
    }
    let origin = origin_of(&url).unwrap_or_else(|| url.split('?').next().unwrap_or_default().into());
    [redactor.url(&origin, now()), String::new()]
}

/// Tells each recorder which tabs are driven and which origins a caller's recording may show.
pub fn sync_recorders(Recording { session, settings, .. }: &mut Recording) {
    let SessionState { main, runs, driving, .. } = session;
    for partition in [main].into_iter().chain(runs) {
        sync_recorder(partition, driving, &settings.grants);
    }
}

fn sync_recorder(partition: &mut Partition, driving: &Driving, grants: &Grants) {
    let owner = partition.owner();
    let (Some(recorder), Some(caller_policy)) = (partition.recorder.untracked_mut(), driving.caller_policy_of(owner))
    else {
        return;
    };
    let mut has_changed = recorder.wants_bodies != caller_policy.response_bodies;
    recorder.wants_bodies = caller_policy.response_bodies;
    // A recording that is stopping keeps its origins, for the steps that are still open.
    if !recorder.is_stopping() {
        let is_limited = recorder.is_scoped() && caller_policy.needs_grants && !grants.all_sites;
        let reach = is_limited.then(|| grants.origins.union(driving.once_of(owner)).cloned().collect());
        has_changed |= recorder.reach != reach;
        recorder.reach = reach;
    }
    for page in driving.active_of(owner) {
        has_changed |= recorder.last_caller() != Some(caller_policy.actor);
        if recorder.drive_tab(page.tab, caller_policy.actor, now()) {
            has_changed = true;
            drop(platform().inject_sensor(page.tab));
        }
    }
    if has_changed {
        partition.recorder.mark_dirty();
    }
}
