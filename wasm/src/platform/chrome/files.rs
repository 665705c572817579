//! The buffer's folder in the extension's origin private file system.

use js_sys::{Array, global};
use serde_json::json;
use tabtrace_chrome::{from_js, invoke, invoke_with, long_text, settled};
use tabtrace_schema::Result;
use wasm_bindgen::JsValue;

use super::ChromePlatform;
use crate::platform::{BufferFolder, Pending};

const FOLDER: &str = "buffer";

impl BufferFolder for ChromePlatform {
    fn list_buffer_files(&self) -> Pending<Vec<String>> {
        Box::pin(async {
            let names = invoke(&folder().await?, "keys", ())?;
            from_js(settled(invoke_with(&global(), "Array.fromAsync", &Array::of1(&names))?).await?)
        })
    }

    fn read_buffer_file(&self, name: &str) -> Pending<String> {
        let name = name.to_owned();
        Box::pin(async move {
            let handle = settled(invoke(&folder().await?, "getFileHandle", (name,))?).await?;
            let file = settled(invoke(&handle, "getFile", ())?).await?;
            Ok(long_text(&settled(invoke(&file, "text", ())?).await?).unwrap_or_default())
        })
    }

    fn write_buffer_file(&self, name: &str, text: &str) -> Pending<()> {
        let (name, text) = (name.to_owned(), JsValue::from(text));
        Box::pin(async move {
            let handle = settled(invoke(&folder().await?, "getFileHandle", (name, json!({ "create": true })))?).await?;
            let stream = settled(invoke(&handle, "createWritable", ())?).await?;
            settled(invoke_with(&stream, "write", &Array::of1(&text))?).await?;
            settled(invoke(&stream, "close", ())?).await.map(drop)
        })
    }

    fn delete_buffer_file(&self, name: &str) -> Pending<()> {
        let name = name.to_owned();
        Box::pin(async move { settled(invoke(&folder().await?, "removeEntry", (name,))?).await.map(drop) })
    }
}

async fn folder() -> Result<JsValue> {
    let root = settled(invoke(&global(), "navigator.storage.getDirectory", ())?).await?;
    settled(invoke(&root, "getDirectoryHandle", (FOLDER, json!({ "create": true })))?).await
}
