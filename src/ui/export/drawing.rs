//! A panel as a standalone SVG.
//!
//! The drawing is traced from the screen and not made from the run. So every tab can be exported,
//! also the tables and plans, which are HTML. It uses neither `foreignObject` nor the stylesheet,
//! which slide programs and vector editors would not understand.

use js_sys::Error;
use wasm_bindgen::prelude::*;
use web_sys::Element;

use super::style::ComputedStyle;
use super::tracer::{SVG_NAMESPACE, Tracer};
use crate::export::escaped;
use crate::scenario::link::Panel;
use crate::ui::browser::dom;

const TEXT_RULE: &str = "text { font-variant-ligatures: none; white-space: pre }";

pub struct SvgDrawing {
    pub width: f64,
    pub height: f64,
    body: String,
}

impl SvgDrawing {
    pub fn of(panel: Panel) -> Result<SvgDrawing, JsValue> {
        let selector = match panel {
            Panel::View => ".upper > .panel",
            Panel::Details => ".lower > .panel",
        };
        let panel = dom::find(selector).ok_or_else(|| Error::new("That view is not on screen."))?;
        let mut tracer = Tracer::on_background(&background_behind(&panel));

        // A picture that is alone in its panel keeps its own size, whatever the window's.
        if let Some(picture) = panel.query_selector(":scope > svg:only-child")?
            && let [_, _, width, height] = view_box(&picture)[..]
        {
            tracer.trace_picture(&picture)?;
            return Ok(SvgDrawing {
                width,
                height,
                body: tracer.finish(),
            });
        }

        let _unrolled = UnrolledPanel::new(&panel)?;
        tracer.trace_panel(&panel)?;
        Ok(SvgDrawing {
            width: panel.scroll_width().into(),
            height: panel.scroll_height().into(),
            body: tracer.finish(),
        })
    }

    /// The text of the file. `font_rules` is CSS that embeds the fonts.
    pub fn svg(&self, font_rules: &str) -> String {
        let SvgDrawing {
            width,
            height,
            body,
        } = self;
        let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
        let style = format!("<style>{} {TEXT_RULE}</style>", escaped(font_rules));
        format!(r#"<svg xmlns="{SVG_NAMESPACE}" {size} xml:space="preserve">{style}{body}</svg>"#)
    }
}

/// The colour that shows through an element: its own, or that of the nearest ancestor with one.
fn background_behind(element: &Element) -> String {
    std::iter::successors(Some(element.clone()), |inner| inner.parent_element())
        .find_map(|layer| ComputedStyle::of(&layer).ok()?.colour("background-color"))
        .unwrap_or_default()
}

fn view_box(picture: &Element) -> Vec<f64> {
    let numbers = picture.get_attribute("viewBox").unwrap_or_default();
    numbers
        .split(' ')
        .filter_map(|number| number.parse().ok())
        .collect()
}

/// Lays a panel out for tracing, until this is dropped. The stylesheet lets the parts that scroll
/// on their own grow to their full size. The panel is scrolled to its top, since a table's head
/// sticks there.
struct UnrolledPanel {
    panel: Element,
    scrolled: Vec<ScrollPosition>,
}

struct ScrollPosition {
    element: Element,
    left: i32,
    top: i32,
}

impl UnrolledPanel {
    const ATTRIBUTE: &str = "data-tracing";

    fn new(panel: &Element) -> Result<UnrolledPanel, JsValue> {
        let descendants = dom::elements(panel.query_selector_all("*")?);
        let mut scrolled = Vec::new();
        for element in descendants.chain([panel.clone()]) {
            let left = element.scroll_left();
            let top = element.scroll_top();
            if left != 0 || top != 0 {
                scrolled.push(ScrollPosition { element, left, top });
            }
        }
        panel.set_attribute(UnrolledPanel::ATTRIBUTE, "")?;
        panel.scroll_to_with_x_and_y(0.0, 0.0);
        Ok(UnrolledPanel {
            panel: panel.clone(),
            scrolled,
        })
    }
}

impl Drop for UnrolledPanel {
    fn drop(&mut self) {
        self.panel.remove_attribute(UnrolledPanel::ATTRIBUTE).ok();
        for ScrollPosition { element, left, top } in &self.scrolled {
            element.scroll_to_with_x_and_y(f64::from(*left), f64::from(*top));
        }
    }
}
