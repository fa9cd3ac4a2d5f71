//! Files that the user drops or picks. They are read in the page, and go nowhere else.

use std::rc::Rc;

use js_sys::Uint8Array;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, HtmlInputElement, TextDecoder, TextDecoderOptions};
use yew::prelude::*;

use super::view::{PageMessage, maybe};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::formats::import::wrong_encoding;
use crate::scenario::Scenario;

pub const UTF_8: &str = "utf-8";
/// What messages call text that came without a file.
const PASTED: &str = "the pasted text";

#[derive(Clone)]
pub struct Upload {
    pub name: String,
    bytes: Rc<[u8]>,
}

impl PartialEq for Upload {
    fn eq(&self, other: &Upload) -> bool {
        Rc::ptr_eq(&self.bytes, &other.bytes)
    }
}

impl Upload {
    pub async fn read(file: File) -> Result<Upload> {
        limits::IMPORT_BYTES.check(file.size() as u64)?;
        let buffer = JsFuture::from(file.array_buffer()).await;
        let buffer = buffer
            .map_err(|_| Class::PathNotFound.error(format!("{} cannot be read.", file.name())))?;
        Ok(Upload {
            name: file.name(),
            bytes: Uint8Array::new(&buffer).to_vec().into(),
        })
    }

    pub fn pasted(text: &str) -> Upload {
        Upload {
            name: PASTED.into(),
            bytes: text.as_bytes().into(),
        }
    }

    pub fn is_pasted(&self) -> bool {
        self.name == PASTED
    }

    pub fn text(&self, encoding: &str) -> Result<String> {
        // Excel's "Unicode text" says what it is with a byte-order mark, which `TextDecoder` does
        // not act on.
        let encoding = if self.bytes.starts_with(&[0xff, 0xfe]) {
            "utf-16le"
        } else {
            encoding
        };
        let strict = TextDecoderOptions::new();
        strict.set_fatal(true);
        let decoded = TextDecoder::new_with_label_and_options(encoding, &strict)
            .and_then(|it| it.decode_with_u8_array(&self.bytes));
        decoded.map_err(|_| wrong_encoding(&self.name, encoding))
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.name
            .rsplit_once('.')
            .is_some_and(|(_, own)| own.eq_ignore_ascii_case(extension))
    }

    /// `None` for a file of data.
    pub fn json_scenario(&self) -> Option<Result<Scenario>> {
        let text = self
            .has_extension("json")
            .then(|| self.text(UTF_8).ok())??;
        let fields: serde_json::Map<String, serde_json::Value> =
            serde_json::from_str(&text).ok()?;
        (fields.contains_key("version") && fields.contains_key("mode"))
            .then(|| Scenario::from_json(&text))
    }
}

/// A button that opens the browser's file chooser.
pub fn chooser(words: &'static str, accept: &'static str, send: &Callback<PageMessage>) -> Html {
    let onchange = maybe(send, |event: Event| {
        let field: HtmlInputElement = event.target_unchecked_into();
        let file = field.files()?.get(0)?;
        // Or the same file could not be chosen again, once it has been mended.
        field.set_value("");
        Some(PageMessage::Dropped(file))
    });
    html! { <label class="button chooser">{words}<input type="file" {accept} {onchange} /></label> }
}
