use serde::Serialize;

use super::Ignored;

request!("DOM.setFileInputFiles" => SetFileInputFiles {
    #[serde(flatten)]
    input: NodeReference,
    files: Vec<String>,
} -> Ignored);

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum NodeReference {
    ObjectId(String),
    BackendNodeId(i64),
}
