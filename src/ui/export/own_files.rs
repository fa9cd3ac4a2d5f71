//! The page's own fonts and code, for exports that have to stand alone.
//!
//! The site fetches them from its folder. The single file may be allowed no request, and finds them
//! in its own head.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gloo_utils::{head, window};
use js_sys::{Error, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DomParser, Response, SupportedType};

use crate::ui::browser;

const FONT_RULES: &str = include_str!("../../../www/fonts.css");

fn is_single_file() -> bool {
    browser::find("meta[name=weir-link]").is_some()
}

async fn fetch(path: &str) -> Result<Vec<u8>, JsValue> {
    let response: Response = JsFuture::from(window().fetch_with_str(path))
        .await?
        .unchecked_into();
    if !response.ok() {
        return Err(Error::new(&format!("It needs {path}, which this site lacks.")).into());
    }
    Ok(Uint8Array::new(&JsFuture::from(response.array_buffer()?).await?).to_vec())
}

/// CSS that holds the fonts themselves.
pub async fn fonts() -> Result<String, JsValue> {
    if let Some(style) = browser::find("style[data-fonts]") {
        return Ok(style.text_content().unwrap_or_default());
    }
    let mut rules = FONT_RULES.to_owned();
    for path in FONT_RULES
        .split('"')
        .filter(|quoted| quoted.ends_with(".woff2"))
    {
        rules = rules.replace(
            path,
            &format!(
                "data:font/woff2;base64,{}",
                STANDARD.encode(fetch(path).await?)
            ),
        );
    }
    Ok(rules)
}

/// The whole playground as one file, which opens this link when its address has none.
pub async fn page_opening(fragment: &str, title: Option<&str>) -> Result<String, JsValue> {
    let source = if is_single_file() {
        head().outer_html()
    } else {
        String::from_utf8_lossy(&fetch("weir.html").await?).into()
    };
    let page = DomParser::new()?.parse_from_string(&source, SupportedType::TextHtml)?;
    let slot = page
        .query_selector("meta[name=weir-link]")?
        .ok_or_else(|| Error::new("weir.html is not Weir's."))?;
    slot.set_attribute("content", fragment)?;
    page.set_title(title.unwrap_or("Weir"));
    let head = page
        .head()
        .map(|head| head.outer_html())
        .unwrap_or_default();
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">{head}<body></body></html>\n"
    ))
}
