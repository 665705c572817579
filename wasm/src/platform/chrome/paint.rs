//! Drawing an image and its masks on an `OffscreenCanvas`.

use base64::{Engine, prelude::BASE64_STANDARD};
use js_sys::{Array, Uint8Array};
use tabtrace_chrome::{invoke_with, settled, thrown};
use tabtrace_schema::Result;
use wasm_bindgen::JsCast;
use web_sys::{Blob, ImageBitmap, ImageEncodeOptions, OffscreenCanvas, OffscreenCanvasRenderingContext2d};

use crate::platform::{Painting, failure};

/// The color is light because a dark block keeps OCR from reading the label beside it.
const COVER_COLOR: &str = "#d8dbe1";

pub async fn repaint(image: &str, painting: &Painting<'_>) -> Result<String> {
    let &Painting { size: [width, height], source, covers, mime, quality } = painting;
    let bytes = Uint8Array::from(&BASE64_STANDARD.decode(image).map_err(failure)?[..]);
    let blob = Blob::new_with_u8_array_sequence(&Array::of1(&bytes)).map_err(thrown)?;
    let decoding = invoke_with(&js_sys::global(), "createImageBitmap", &Array::of1(&blob))?;
    let bitmap: ImageBitmap = settled(decoding).await?.unchecked_into();

    let canvas = OffscreenCanvas::new(width, height).map_err(thrown)?;
    // `willReadFrequently` keeps the canvas off the GPU, since its pixels are read back at once.
    let options = tabtrace_chrome::to_js(&serde_json::json!({ "alpha": false, "willReadFrequently": true }))?;
    let context = canvas.get_context_with_context_options("2d", &options).map_err(thrown)?;
    let context: OffscreenCanvasRenderingContext2d = context.ok_or_else(|| failure("no canvas"))?.unchecked_into();
    let drawn = context.draw_image_with_image_bitmap_and_dw_and_dh(&bitmap, source.0, source.1, source.2, source.3);
    bitmap.close();
    drawn.map_err(thrown)?;
    context.set_fill_style_str(COVER_COLOR);
    for cover in covers {
        context.fill_rect(cover.x.into(), cover.y.into(), cover.width.into(), cover.height.into());
    }

    let encoding = ImageEncodeOptions::new();
    encoding.set_type(mime);
    encoding.set_quality(f64::from(quality) / 100.0);
    let encoded = canvas.convert_to_blob_with_options(&encoding).map_err(thrown)?;
    let blob: Blob = settled(encoded.into()).await?.unchecked_into();
    Ok(BASE64_STANDARD.encode(Uint8Array::new(&settled(blob.array_buffer().into()).await?).to_vec()))
}
