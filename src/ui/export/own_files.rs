//! The page's own fonts and code, for exports that have to stand alone.
//!
//! The site fetches them from its folder. The single-file page may be allowed no request at all,
//! and finds them in its own head.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gloo_utils::{head, window};
use js_sys::{Error, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DomParser, Response, SupportedType};

use crate::ui::browser::dom::{self, SAVED_LINK};

const FONT_RULES: &str = include_str!("../../../www/fonts.css");

/// Returns CSS that holds the fonts themselves, and not their addresses.
pub async fn fonts() -> Result<String, JsValue> {
    if let Some(embedded) = dom::find("style[data-fonts]") {
        return Ok(embedded.text_content().unwrap_or_default());
    }
    let mut rules = FONT_RULES.to_owned();
    let paths = FONT_RULES
        .split('"')
        .filter(|quoted| quoted.ends_with(".woff2"));
    for path in paths {
        let font = STANDARD.encode(fetch(path).await?);
        rules = rules.replace(path, &format!("data:font/woff2;base64,{font}"));
    }
    Ok(rules)
}

/// Returns the whole playground as one HTML file, which opens `fragment` when its address has none.
pub async fn page_opening(fragment: &str, title: Option<&str>) -> Result<String, JsValue> {
    let is_single_file = dom::find(SAVED_LINK).is_some();
    let source = if is_single_file {
        head().outer_html()
    } else {
        String::from_utf8_lossy(&fetch("weir.html").await?).into()
    };

    let page = DomParser::new()?.parse_from_string(&source, SupportedType::TextHtml)?;
    let Some(saved_link) = page.query_selector(SAVED_LINK)? else {
        return Err(Error::new("weir.html is not Weir's.").into());
    };
    saved_link.set_attribute("content", fragment)?;
    page.set_title(title.unwrap_or("Weir"));
    let head = page
        .head()
        .map(|head| head.outer_html())
        .unwrap_or_default();
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">{head}<body></body></html>\n"
    ))
}

async fn fetch(path: &str) -> Result<Vec<u8>, JsValue> {
    let response = JsFuture::from(window().fetch_with_str(path)).await?;
    let response: Response = response.unchecked_into();
    if !response.ok() {
        return Err(Error::new(&format!("It needs {path}, which this site lacks.")).into());
    }
    let buffer = JsFuture::from(response.array_buffer()?).await?;
    Ok(Uint8Array::new(&buffer).to_vec())
}
