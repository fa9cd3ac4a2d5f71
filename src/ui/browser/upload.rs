//! Files that the user drops or picks, and text that the user pastes. They are read in the page,
//! and go nowhere else.

use std::rc::Rc;

use js_sys::Uint8Array;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, TextDecoder, TextDecoderOptions};

use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::formats::import::wrong_encoding;
use crate::scenario::Scenario;

pub const UTF_8: &str = "utf-8";
const UTF_16_LE_MARK: [u8; 2] = [0xff, 0xfe];
/// The name by which messages refer to text that came without a file.
const PASTED: &str = "the pasted text";

/// An upload keeps its bytes undecoded, so that the user can try another encoding.
#[derive(Clone)]
pub struct Upload {
    pub name: String,
    bytes: Rc<[u8]>,
}

/// Uploads are compared in every redraw and may be megabytes long, so only a clone is equal.
impl PartialEq for Upload {
    fn eq(&self, other: &Upload) -> bool {
        Rc::ptr_eq(&self.bytes, &other.bytes)
    }
}

impl Upload {
    pub async fn read(file: File) -> Result<Upload> {
        limits::IMPORT_BYTES.check(file.size() as u64)?;
        let name = file.name();
        let Ok(buffer) = JsFuture::from(file.array_buffer()).await else {
            return Err(Class::PathNotFound.error(format!("{name} cannot be read.")));
        };
        let bytes = Uint8Array::new(&buffer).to_vec().into();
        Ok(Upload { name, bytes })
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

    pub fn has_extension(&self, extension: &str) -> bool {
        let parts = self.name.rsplit_once('.');
        parts.is_some_and(|(_, own)| own.eq_ignore_ascii_case(extension))
    }

    /// Decodes the bytes, and fails on any that the encoding does not have.
    pub fn text(&self, encoding: &str) -> Result<String> {
        // Excel's "Unicode text" announces itself with a byte-order mark, which `TextDecoder` does
        // not act on.
        let encoding = if self.bytes.starts_with(&UTF_16_LE_MARK) {
            "utf-16le"
        } else {
            encoding
        };
        let strict = TextDecoderOptions::new();
        strict.set_fatal(true);
        TextDecoder::new_with_label_and_options(encoding, &strict)
            .and_then(|decoder| decoder.decode_with_u8_array(&self.bytes))
            .map_err(|_| wrong_encoding(&self.name, encoding))
    }

    /// Reads a JSON file as a scenario. Returns `None` if it does not look like one, in which case
    /// it is data.
    pub fn json_scenario(&self) -> Option<Result<Scenario>> {
        if !self.has_extension("json") {
            return None;
        }
        let text = self.text(UTF_8).ok()?;
        let fields: serde_json::Map<_, _> = serde_json::from_str(&text).ok()?;
        let is_scenario = fields.contains_key("version") && fields.contains_key("mode");
        is_scenario.then(|| Scenario::from_json(&text))
    }
}
