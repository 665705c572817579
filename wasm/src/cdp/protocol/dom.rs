use serde::{Deserialize, Serialize};

use super::{Ignored, runtime::RemoteObject};

request!("DOM.resolveNode" => ResolveNode { backend_node_id: i64, execution_context_id: i64 } -> ResolvedNode);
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResolvedNode {
    pub object: RemoteObject,
}
