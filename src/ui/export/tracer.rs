//! Traces what the browser has laid out into plain SVG: rectangles, lines and text, each with its
//! colours spelt out.
//!
//! SVG on the page is copied, with the stylesheet's effect written into its attributes. For HTML,
//! the tracer asks the browser where each box and each line of text ended up, and draws that. It
//! knows only the CSS that the page's panels use.

use gloo_utils::document;
use wasm_bindgen::prelude::*;
use web_sys::{DomRect, Element, HtmlTextAreaElement, Node, Range};

use super::style::ComputedStyle;
use crate::export::escaped;

pub const SVG_NAMESPACE: &str = "http://www.w3.org/2000/svg";

/// How far down a line of the page's fonts its baseline is.
const BASELINE_SHARE: f64 = 0.79;

/// The properties that are copied from groups and shapes, each with the value that goes without
/// saying.
const PLACEMENT: [(&str, &str); 2] = [("opacity", "1"), ("transform", "none")];
/// The properties that are copied from shapes alone. On a group, a shape would inherit them where
/// its own value goes without saying.
const PAINT: [(&str, &str); 9] = [
    ("fill", ""),
    ("fill-opacity", "1"),
    ("stroke", "none"),
    ("stroke-width", "1px"),
    ("stroke-opacity", "1"),
    ("stroke-dasharray", "none"),
    ("stroke-linecap", "butt"),
    ("stroke-linejoin", "miter"),
    ("paint-order", "normal"),
];
const FONT: [&str; 5] = [
    "font-family",
    "font-size",
    "font-weight",
    "font-style",
    "letter-spacing",
];

/// Collects the markup of a drawing.
pub struct Tracer {
    markup: String,
}

impl Tracer {
    pub fn on_background(colour: &str) -> Tracer {
        Tracer {
            markup: format!(r#"<rect width="100%" height="100%" fill="{colour}"/>"#),
        }
    }

    pub fn finish(self) -> String {
        self.markup
    }

    /// Traces an `svg` element that fills the whole drawing.
    pub fn trace_picture(&mut self, svg: &Element) -> Result<(), JsValue> {
        self.copy_svg(svg, "")
    }

    /// Traces the contents of an HTML element, with its top left corner as the origin.
    pub fn trace_panel(&mut self, panel: &Element) -> Result<(), JsValue> {
        let area = panel.get_bounding_client_rect();
        self.markup += &format!(
            r#"<g transform="translate({:.1} {:.1})">"#,
            -area.x(),
            -area.y()
        );
        self.trace_children(panel)?;
        self.markup += "</g>";
        Ok(())
    }

    /// `placement` is the attributes that say where the copy goes.
    fn copy_svg(&mut self, svg: &Element, placement: &str) -> Result<(), JsValue> {
        let view_box = escaped(&svg.get_attribute("viewBox").unwrap_or_default());
        let font = ComputedStyle::of(svg)?.get("font-family");
        self.markup += &format!(r#"<svg {placement} viewBox="{view_box}" font-family="{font}">"#);
        for child in child_nodes(svg) {
            self.copy_shape(&child)?;
        }
        self.markup += "</svg>";
        Ok(())
    }

    fn copy_shape(&mut self, node: &Node) -> Result<(), JsValue> {
        let Some(shape) = node.dyn_ref::<Element>() else {
            self.markup += &escaped(&node.text_content().unwrap_or_default());
            return Ok(());
        };
        let tag = shape.tag_name();
        self.markup += &format!("<{tag}{}>", standalone_attributes(shape)?);
        for child in child_nodes(shape) {
            self.copy_shape(&child)?;
        }
        self.markup += &format!("</{tag}>");
        Ok(())
    }

    fn trace_children(&mut self, parent: &Element) -> Result<(), JsValue> {
        let style = ComputedStyle::of(parent)?;
        for child in child_nodes(parent) {
            match child.dyn_ref::<Element>() {
                Some(element) => self.trace_element(element)?,
                None => self.trace_text_node(&child, &style)?,
            }
        }
        Ok(())
    }

    fn trace_element(&mut self, element: &Element) -> Result<(), JsValue> {
        let style = ComputedStyle::of(element)?;
        let area = element.get_bounding_client_rect();
        if style.get("display") == "none" {
            return Ok(());
        }
        if element.namespace_uri().as_deref() == Some(SVG_NAMESPACE) {
            return self.copy_svg(element, &placement(&area));
        }
        self.trace_box(&style, &area);
        self.trace_marker(element, &style, &area)?;

        let closing_tag = self.open_wrapper(&style, &area);
        match element.dyn_ref::<HtmlTextAreaElement>() {
            Some(field) => self.trace_textarea(&field.value(), &style, &area),
            None => self.trace_children(element)?,
        }
        self.markup += closing_tag;
        Ok(())
    }

    /// Opens the element, if any, that clips or fades a box's contents. Returns its closing tag.
    fn open_wrapper(&mut self, style: &ComputedStyle, area: &DomRect) -> &'static str {
        if style.get("overflow-x") != "visible" {
            // An inner `svg` clips what it holds. Its view box keeps the page's coordinates.
            let view_box = format!(
                "{:.1} {:.1} {:.1} {:.1}",
                area.x(),
                area.y(),
                area.width(),
                area.height()
            );
            self.markup += &format!(r#"<svg {} viewBox="{view_box}">"#, placement(area));
            return "</svg>";
        }
        let opacity = style.get("opacity");
        if opacity != "1" {
            self.markup += &format!(r#"<g opacity="{opacity}">"#);
            return "</g>";
        }
        ""
    }

    /// Draws the background and the borders. Four borders become the rectangle's outline, which can
    /// have round corners, and fewer become separate lines.
    fn trace_box(&mut self, style: &ComputedStyle, area: &DomRect) {
        let borders = visible_borders(style, area);
        let outline = match &borders[..] {
            [top, _, _, _] => Some(top.stroke.as_str()),
            _ => None,
        };
        let fill = style.colour("background-color");
        if fill.is_some() || outline.is_some() {
            self.markup += &format!(
                r#"<rect {} rx="{}" fill="{}" {}/>"#,
                placement(area),
                style.pixels("border-top-left-radius"),
                fill.as_deref().unwrap_or("none"),
                outline.unwrap_or_default()
            );
        }
        if outline.is_none() {
            for Border { path, stroke } in &borders {
                self.markup += &format!(r#"<path d="{path}" {stroke}/>"#);
            }
        }
    }

    /// Draws the text that the stylesheet puts before an element's own, such as the sign of a
    /// changed node.
    fn trace_marker(
        &mut self,
        element: &Element,
        style: &ComputedStyle,
        area: &DomRect,
    ) -> Result<(), JsValue> {
        let marker = ComputedStyle::before(element)?;
        if let Some(text) = marker.content()? {
            let left = area.x() + style.pixels("padding-left");
            let top = area.y() + style.pixels("padding-top");
            let baseline = top + marker.pixels("line-height") * BASELINE_SHARE;
            self.write_text(&text, left, baseline, &marker);
        }
        Ok(())
    }

    fn trace_text_node(&mut self, node: &Node, style: &ComputedStyle) -> Result<(), JsValue> {
        for LaidOutLine { start, text } in laid_out_lines(node)? {
            let baseline = start.y() + start.height() * BASELINE_SHARE;
            self.write_text(&text, start.x(), baseline, style);
        }
        Ok(())
    }

    /// Draws the lines of a `textarea` that fit into it. The browser does not say where they are.
    fn trace_textarea(&mut self, value: &str, style: &ComputedStyle, area: &DomRect) {
        let left = area.x() + style.pixels("padding-left");
        let top = area.y() + style.pixels("padding-top");
        let line_height = style.pixels("line-height");
        for (number, line) in value.lines().enumerate() {
            let baseline = top + (number as f64 + BASELINE_SHARE) * line_height;
            if baseline >= area.bottom() {
                break;
            }
            self.write_text(line, left, baseline, style);
        }
    }

    fn write_text(&mut self, text: &str, x: f64, baseline: f64, style: &ComputedStyle) {
        let Some(colour) = style.colour("color") else {
            return;
        };
        if text.trim().is_empty() {
            return;
        }
        let text = match style.get("text-transform").as_str() {
            "uppercase" => escaped(&text.to_uppercase()),
            _ => escaped(text),
        };
        self.markup += &format!(r#"<text x="{x:.1}" y="{baseline:.1}" fill="{colour}""#);
        for property in FONT {
            self.markup += &attribute(property, &style.get(property));
        }
        self.markup += &format!(r#" xml:space="preserve">{text}</text>"#);
    }
}

/// The attributes with which a shape looks the same without the stylesheet.
fn standalone_attributes(shape: &Element) -> Result<String, JsValue> {
    let style = ComputedStyle::of(shape)?;
    let paint: &[_] = if shape.tag_name() == "g" { &[] } else { &PAINT };
    let mut styled = Vec::new();
    for &(property, usual) in PLACEMENT.iter().chain(paint) {
        let value = style.get(property);
        if value != usual {
            styled.push((property, value));
        }
    }

    let mut attributes = String::new();
    for name in shape
        .get_attribute_names()
        .iter()
        .filter_map(|name| name.as_string())
    {
        let is_overridden = styled.iter().any(|(property, _)| *property == name);
        if !is_overridden && !only_serves_the_page(&name) {
            let value = shape.get_attribute(&name).unwrap_or_default();
            attributes += &attribute(&name, &escaped(&value));
        }
    }
    for (property, value) in &styled {
        attributes += &attribute(property, value);
    }
    if style.get("text-decoration-line") == "line-through" {
        attributes += &attribute("text-decoration", "line-through");
    }
    Ok(attributes)
}

fn only_serves_the_page(attribute: &str) -> bool {
    matches!(attribute, "class" | "style" | "role" | "tabindex") || attribute.starts_with("aria-")
}

/// One side of a box.
struct Border {
    /// The data of an SVG path along that side.
    path: String,
    /// The attributes that stroke it.
    stroke: String,
}

/// The borders that can be seen, clockwise from the top.
fn visible_borders(style: &ComputedStyle, area: &DomRect) -> Vec<Border> {
    let corner = |x: f64, y: f64| format!("{x:.1} {y:.1}");
    let top_left = corner(area.left(), area.top());
    let top_right = corner(area.right(), area.top());
    let bottom_left = corner(area.left(), area.bottom());
    let bottom_right = corner(area.right(), area.bottom());
    let sides = [
        ("top", &top_left, &top_right),
        ("right", &top_right, &bottom_right),
        ("bottom", &bottom_left, &bottom_right),
        ("left", &top_left, &bottom_left),
    ];

    let mut borders = Vec::new();
    for (side, from, to) in sides {
        let width = style.pixels(&format!("border-{side}-width"));
        if width > 0.0
            && let Some(colour) = style.colour(&format!("border-{side}-color"))
        {
            borders.push(Border {
                path: format!("M{from}L{to}"),
                stroke: format!(r#"stroke="{colour}" stroke-width="{width}""#),
            });
        }
    }
    borders
}

/// One line of a text, as the browser has broken it.
struct LaidOutLine {
    /// A box that starts where the line does, and is as high.
    start: DomRect,
    text: String,
}

fn laid_out_lines(node: &Node) -> Result<Vec<LaidOutLine>, JsValue> {
    let text = node.node_value().unwrap_or_default();
    let range = document().create_range()?;
    range.select_node_contents(node)?;

    // The drawing keeps every space, so it must get none that the browser has collapsed.
    let may_have_collapsed = text.starts_with(char::is_whitespace) || text.contains("  ");
    let is_one_line = || {
        range
            .get_client_rects()
            .is_some_and(|pieces| pieces.length() == 1)
    };
    if !may_have_collapsed && is_one_line() {
        let start = range.get_bounding_client_rect();
        return Ok(vec![LaidOutLine { start, text }]);
    }
    measure_each_character(node, &text, &range)
}

/// A browser does not say where it broke a text into lines, only where each character went.
fn measure_each_character(
    node: &Node,
    text: &str,
    range: &Range,
) -> Result<Vec<LaidOutLine>, JsValue> {
    let mut lines: Vec<LaidOutLine> = Vec::new();
    let mut offset = 0;
    for character in text.chars() {
        range.set_start(node, offset)?;
        offset += character.len_utf16() as u32;
        range.set_end(node, offset)?;

        let area = range.get_bounding_client_rect();
        let is_collapsed = area.width() == 0.0;
        if is_collapsed {
            continue;
        }
        match lines.last_mut() {
            Some(line) if area.top() < line.start.top() + line.start.height() / 2.0 => {
                line.text.push(character);
            }
            _ => lines.push(LaidOutLine {
                start: area,
                text: character.into(),
            }),
        }
    }
    Ok(lines)
}

fn child_nodes(parent: &Node) -> impl Iterator<Item = Node> + use<> {
    std::iter::successors(parent.first_child(), Node::next_sibling)
}

/// An attribute with the space before it. `value` has been escaped already.
fn attribute(name: &str, value: &str) -> String {
    format!(r#" {name}="{value}""#)
}

fn placement(area: &DomRect) -> String {
    format!(
        r#"x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}""#,
        area.x(),
        area.y(),
        area.width(),
        area.height()
    )
}
