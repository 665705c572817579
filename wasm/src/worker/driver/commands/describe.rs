//! One element as a trace would describe it, for a program that is to find it by its own means.

use serde_json::json;
use tabtrace_schema::{Result, Target, drive::Described};

use super::job::{Job, stale};
use crate::platform::now;
use crate::{capture::Capture, recorder::Shown};

impl Job {
    pub(super) async fn describe_as_target(&self, selector: &str) -> Result<Described> {
        let (documents, handle) = self.locate(selector).await?;
        let named = |id: &str| documents.open.iter().find(|shown| shown.id == id);
        let line = std::iter::successors(named(&handle.document), |inner| named(inner.parent.as_ref()?));
        let frames: Vec<&Shown> = line.filter(|shown| shown.parent.is_some()).collect();
        let mut path = Vec::new();
        for frame in frames.iter().rev() {
            path.push(self.ask::<i32>(&frame.id, json!({ "kind": "index" })).await?);
        }
        let capture: Capture = self.ask_and_catch_up(&handle.document, "capture", Some(handle.node), json!({})).await?;
        let described = self.with_recorder(move |recorder, _| {
            let frames = recorder.frames_of(&handle.document, &path, now());
            let target = Target { frames, ..recorder.target_of(&handle.document, capture, now())? };
            recorder.redactor().target(target, now())
        });
        Ok(Described { target: described.await?.ok_or_else(stale)? })
    }
}
