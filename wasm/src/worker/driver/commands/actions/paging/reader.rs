//! Looks for a list in a tab's documents, and for the same list again after each move.

use tabtrace_schema::Result;

use crate::{
    capture::Capture,
    driver::queries::TakeSurvey,
    recorder::LiveDocument,
    table::{ListView, WantedList},
    worker::driver::commands::{
        context::{DrivenTab, Wait},
        documents::{enclosing_frames, wait_for_documents},
        errors::is_stale,
    },
};

/// A busy advertisement must not hold up the page around it.
const FRAME_TIMEOUT_MS: i64 = 3000;

/// A list as it was seen in one document.
pub struct Sighting {
    pub document: String,
    /// Its secret fields are concealed, and its other text is not redacted.
    pub survey: Capture,
    pub view: ListView,
}

pub struct ListReader<'a> {
    pub tab: &'a DrivenTab,
    pub wanted: WantedList,
    /// How many frames are around the list, if that is known.
    pub frames: Option<usize>,
    /// The document that has the list. Once it has gone, the others are searched.
    pub document: Option<String>,
}

impl ListReader<'_> {
    /// Of several documents that have such a list, the one with the best list is meant.
    pub async fn look(&self) -> Result<Option<Sighting>> {
        let documents = wait_for_documents(self.tab).await?;
        let known = documents.open.iter().find(|document| Some(&document.id) == self.document.as_ref());
        let mut best: Option<Sighting> = None;
        for document in documents.open.iter().filter(|it| known.is_none_or(|known| known.id == it.id)) {
            let frames = enclosing_frames(&documents, &document.id).len();
            if self.frames.is_some_and(|wanted| wanted != frames) {
                continue;
            }
            let survey = survey_for_lists(self.tab, document);
            let survey = match frames == 0 || known.is_some() {
                true => Some(survey.await),
                false => self.tab.progress.wait_at_most(Wait::SensorAnswer, FRAME_TIMEOUT_MS, survey).await,
            };
            let Some(survey) = survey.filter(|survey| !is_stale(survey)).transpose()? else { continue };
            if let Some(mut view) = ListView::read(&survey, &document.url, &self.wanted)
                && best.as_ref().is_none_or(|best| view.score > best.view.score)
            {
                view.identity.frames = frames;
                best = Some(Sighting { document: document.id.clone(), survey, view });
            }
        }
        Ok(best)
    }

    /// From here on, only the list of this sighting is wanted.
    pub fn keep_to(&mut self, sighting: &Sighting) {
        if !matches!(self.wanted, WantedList::Recorded(_)) {
            self.wanted = WantedList::Like(sighting.view.identity.clone());
        }
        self.frames = Some(sighting.view.identity.frames);
        self.document = Some(sighting.document.clone());
    }
}

pub async fn survey_for_lists(tab: &DrivenTab, document: &LiveDocument) -> Result<Capture> {
    let query = TakeSurvey { boxes: true, for_matching: true, for_lists: true, ..TakeSurvey::default() };
    let mut survey = tab.sensors.query_document(&document.id, query).await?.capture;
    tab.state.read_recorder(|recorder| recorder.conceal(&document.id, &mut survey)).await?;
    Ok(survey)
}
