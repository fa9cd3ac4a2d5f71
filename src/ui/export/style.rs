//! The style that the browser has computed for an element, in forms that a standalone SVG can use.
//!
//! Computed values have no variables or relative units left in them, so they need no stylesheet.

use gloo_utils::window;
use wasm_bindgen::prelude::*;
use web_sys::{CssStyleDeclaration, Element};

use crate::export::escaped;

const TRANSPARENT: &str = "rgba(0, 0, 0, 0)";

pub struct ComputedStyle(CssStyleDeclaration);

impl ComputedStyle {
    pub fn of(element: &Element) -> Result<ComputedStyle, JsValue> {
        let style = window().get_computed_style(element)?;
        style.map(ComputedStyle).ok_or(JsValue::NULL)
    }

    /// The style of an element's `::before` pseudo-element.
    pub fn before(element: &Element) -> Result<ComputedStyle, JsValue> {
        let style = window().get_computed_style_with_pseudo_elt(element, "::before")?;
        style.map(ComputedStyle).ok_or(JsValue::NULL)
    }

    /// The value of a property, escaped for an attribute.
    pub fn get(&self, property: &str) -> String {
        let value = self.0.get_property_value(property).unwrap_or_default();
        portable_colour(&value).unwrap_or_else(|| escaped(&value))
    }

    /// A colour, unless it is transparent.
    pub fn colour(&self, property: &str) -> Option<String> {
        Some(self.get(property)).filter(|colour| colour != TRANSPARENT)
    }

    /// A length, which is 0 if the value is not in pixels.
    pub fn pixels(&self, property: &str) -> f64 {
        self.get(property)
            .trim_end_matches("px")
            .parse()
            .unwrap_or(0.0)
    }

    /// The text of a pseudo-element, if it has any.
    pub fn content(&self) -> Result<Option<String>, JsValue> {
        let quoted = self.0.get_property_value("content")?;
        let text = quoted
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        Ok(text.map(str::to_owned))
    }
}

/// A mixed colour is computed as `color(srgb 1 0.5 0 / 0.2)`, which only browsers read. This
/// rewrites it as `rgba(255, 128, 0, 0.2)`, and returns `None` for any other value.
fn portable_colour(value: &str) -> Option<String> {
    let words = value.strip_prefix("color(srgb ")?.split([' ', ')']);
    let channels: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
    let (rgb, alpha) = channels.split_first_chunk::<3>()?;
    let [red, green, blue] = rgb.map(|share| (share * 255.0).round());
    Some(match alpha.first() {
        Some(alpha) => format!("rgba({red}, {green}, {blue}, {alpha})"),
        None => format!("rgb({red}, {green}, {blue})"),
    })
}
