//! Traces a panel, as the browser has laid it out, into plain SVG: boxes, lines and text with their
//! colours spelt out.
//!
//! It reads only the screen, so every view can be exported, also tables and plans, which are HTML.
//! It uses neither `foreignObject` nor the stylesheet, which slide programs and vector editors
//! would not understand.

use gloo_utils::{document, window};
use js_sys::Error;
use wasm_bindgen::prelude::*;
use web_sys::{CssStyleDeclaration, DomRect, Element, HtmlTextAreaElement, Node};

use crate::export::escaped;
use crate::scenario::link::Panel;
use crate::ui::browser;

const SVG_NAMESPACE: &str = "http://www.w3.org/2000/svg";
const TRANSPARENT: &str = "rgba(0, 0, 0, 0)";
/// How far down a line of the page's fonts its baseline is.
const BASELINE_SHARE: f64 = 0.79;
/// What the stylesheet may give a group or a shape, each with the value that goes without saying.
const PLACING: [(&str, &str); 2] = [("opacity", "1"), ("transform", "none")];
/// The same for shapes alone, which would otherwise inherit it in place of what goes without
/// saying.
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
const TYPE: [&str; 5] = [
    "font-family",
    "font-size",
    "font-weight",
    "font-style",
    "letter-spacing",
];

pub struct SvgDrawing {
    pub width: f64,
    pub height: f64,
    body: String,
}

impl SvgDrawing {
    pub fn svg(&self, font_rules: &str) -> String {
        let SvgDrawing {
            width,
            height,
            body,
        } = self;
        format!(
            r#"<svg xmlns="{SVG_NAMESPACE}" width="{width}" height="{height}" viewBox="0 0 {width} {height}" xml:space="preserve"><style>{} text {{ font-variant-ligatures: none; white-space: pre }}</style>{body}</svg>"#,
            escaped(font_rules)
        )
    }
}

pub fn of(panel: Panel) -> Result<SvgDrawing, JsValue> {
    let section = if panel == Panel::View {
        ".upper"
    } else {
        ".lower"
    };
    let panel = browser::find(&format!("{section} > .panel"))
        .ok_or_else(|| Error::new("That view is not on screen."))?;
    let mut backdrops = std::iter::successors(Some(Element::from(panel.clone())), |inner| {
        inner.parent_element()
    })
    .filter_map(|around| Some(Style::of(&around).ok()?.get("background-color")));
    let backdrop = backdrops
        .find(|colour| colour != TRANSPARENT)
        .unwrap_or_default();
    let mut tracer = Tracer {
        body: format!(r#"<rect width="100%" height="100%" fill="{backdrop}"/>"#),
    };

    // A picture alone keeps its own size, whatever the window's.
    let picture = panel.query_selector(":scope > svg:only-child")?;
    let view_box = picture
        .as_ref()
        .and_then(|picture| picture.get_attribute("viewBox"))
        .unwrap_or_default();
    let sides: Vec<f64> = view_box
        .split(' ')
        .filter_map(|number| number.parse().ok())
        .collect();
    if let (Some(picture), &[_, _, width, height]) = (picture, &sides[..]) {
        tracer.picture(&picture, "")?;
        return Ok(SvgDrawing {
            width,
            height,
            body: tracer.body,
        });
    }

    let _unrolled = Unrolled::new(&panel)?;
    let corner = panel.get_bounding_client_rect();
    tracer.body += &format!(
        r#"<g transform="translate({:.1} {:.1})">"#,
        -corner.x(),
        -corner.y()
    );
    tracer.children(&panel)?;
    Ok(SvgDrawing {
        width: panel.scroll_width().into(),
        height: panel.scroll_height().into(),
        body: tracer.body + "</g>",
    })
}

/// A panel laid out for tracing, until this is dropped. The stylesheet lets the parts that scroll
/// on their own grow to their full size, and the panel is scrolled to its top, since a table's head
/// sticks there.
struct Unrolled {
    panel: Element,
    /// Every part that was scrolled, with how far from the left and from the top.
    scrolled: Vec<(Element, i32, i32)>,
}

impl Unrolled {
    const ATTRIBUTE: &str = "data-tracing";

    fn new(panel: &Element) -> Result<Unrolled, JsValue> {
        let inner = panel.query_selector_all("*")?;
        let inner =
            (0..inner.length()).filter_map(|index| inner.get(index)?.dyn_into::<Element>().ok());
        let offsets = inner
            .chain([panel.clone()])
            .map(|part| (part.clone(), part.scroll_left(), part.scroll_top()));
        let scrolled = offsets
            .filter(|(_, left, top)| *left != 0 || *top != 0)
            .collect();
        panel.set_attribute(Unrolled::ATTRIBUTE, "")?;
        panel.scroll_to_with_x_and_y(0.0, 0.0);
        Ok(Unrolled {
            panel: panel.clone(),
            scrolled,
        })
    }
}

impl Drop for Unrolled {
    fn drop(&mut self) {
        let _ = self.panel.remove_attribute(Unrolled::ATTRIBUTE);
        for (part, left, top) in &self.scrolled {
            part.scroll_to_with_x_and_y((*left).into(), (*top).into());
        }
    }
}

struct Style(CssStyleDeclaration);

impl Style {
    fn of(element: &Element) -> Result<Style, JsValue> {
        Ok(Style(
            window().get_computed_style(element)?.ok_or(JsValue::NULL)?,
        ))
    }

    /// Ready for an attribute. Mixed colours come as `color(srgb ...)`, which only browsers read.
    fn get(&self, property: &str) -> String {
        let value = self.0.get_property_value(property).unwrap_or_default();
        let channels = value
            .strip_prefix("color(srgb ")
            .unwrap_or_default()
            .split([' ', ')']);
        match channels
            .filter_map(|channel| channel.parse().ok())
            .collect::<Vec<f64>>()[..]
        {
            [red, green, blue, ref alpha @ ..] => {
                let [red, green, blue] = [red, green, blue].map(|share| (share * 255.0).round());
                alpha
                    .first()
                    .map_or(format!("rgb({red}, {green}, {blue})"), |alpha| {
                        format!("rgba({red}, {green}, {blue}, {alpha})")
                    })
            }
            _ => escaped(&value),
        }
    }

    fn pixels(&self, property: &str) -> f64 {
        self.get(property)
            .trim_end_matches("px")
            .parse()
            .unwrap_or(0.0)
    }
}

fn child_nodes(parent: &Node) -> impl Iterator<Item = Node> + use<> {
    std::iter::successors(parent.first_child(), Node::next_sibling)
}

fn place(area: &DomRect) -> String {
    format!(
        r#"x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}""#,
        area.x(),
        area.y(),
        area.width(),
        area.height()
    )
}

struct Tracer {
    body: String,
}

impl Tracer {
    fn picture(&mut self, svg: &Element, place: &str) -> Result<(), JsValue> {
        let (view_box, font) = (
            svg.get_attribute("viewBox").unwrap_or_default(),
            Style::of(svg)?.get("font-family"),
        );
        self.body += &format!(
            r#"<svg {place} viewBox="{}" font-family="{font}">"#,
            escaped(&view_box)
        );
        child_nodes(svg).try_for_each(|shape| self.shape(&shape))?;
        self.body += "</svg>";
        Ok(())
    }

    fn shape(&mut self, node: &Node) -> Result<(), JsValue> {
        let Some(shape) = node.dyn_ref::<Element>() else {
            self.body += &escaped(&node.text_content().unwrap_or_default());
            return Ok(());
        };
        let (tag, style) = (shape.tag_name(), Style::of(shape)?);
        self.body += &format!("<{tag}");
        let is_for_page = |name: &str| {
            matches!(name, "class" | "style" | "role" | "tabindex") || name.starts_with("aria-")
        };
        let properties = PLACING.iter().chain(PAINT.iter().filter(|_| tag != "g"));
        let paint: Vec<_> = properties
            .filter_map(|&(name, usual)| {
                Some((name, style.get(name))).filter(|(_, value)| value != usual)
            })
            .collect();
        for name in shape
            .get_attribute_names()
            .iter()
            .filter_map(|name| name.as_string())
        {
            if !is_for_page(&name) && paint.iter().all(|(painted, _)| *painted != name) {
                self.body += &format!(
                    r#" {name}="{}""#,
                    escaped(&shape.get_attribute(&name).unwrap_or_default())
                );
            }
        }
        self.body.extend(
            paint
                .iter()
                .map(|(name, value)| format!(r#" {name}="{value}""#)),
        );
        if style.get("text-decoration-line") == "line-through" {
            self.body += r#" text-decoration="line-through""#;
        }
        self.body += ">";
        child_nodes(shape).try_for_each(|inner| self.shape(&inner))?;
        self.body += &format!("</{tag}>");
        Ok(())
    }

    fn children(&mut self, parent: &Element) -> Result<(), JsValue> {
        let style = Style::of(parent)?;
        child_nodes(parent).try_for_each(|child| match child.dyn_ref::<Element>() {
            Some(element) => self.element(element),
            None => self.text_node(&child, &style),
        })
    }

    fn element(&mut self, element: &Element) -> Result<(), JsValue> {
        let (style, area) = (Style::of(element)?, element.get_bounding_client_rect());
        if style.get("display") == "none" {
            return Ok(());
        }
        if element.namespace_uri().as_deref() == Some(SVG_NAMESPACE) {
            return self.picture(element, &place(&area));
        }
        self.frame(&style, &area);
        self.marker(element, &style, &area)?;
        let (opening, closing) = match (
            style.get("overflow-x").as_str(),
            style.get("opacity").as_str(),
        ) {
            ("visible", "1") => (String::new(), ""),
            ("visible", opacity) => (format!(r#"<g opacity="{opacity}">"#), "</g>"),
            // An inner `svg` clips what it holds.
            _ => {
                let view_box = format!(
                    "{:.1} {:.1} {:.1} {:.1}",
                    area.x(),
                    area.y(),
                    area.width(),
                    area.height()
                );
                (
                    format!(r#"<svg {} viewBox="{view_box}">"#, place(&area)),
                    "</svg>",
                )
            }
        };
        self.body += &opening;
        match element.dyn_ref::<HtmlTextAreaElement>() {
            Some(field) => self.field(&field.value(), &style, &area),
            None => self.children(element)?,
        }
        self.body += closing;
        Ok(())
    }

    /// The background and the borders.
    fn frame(&mut self, style: &Style, area: &DomRect) {
        let (left, top, right, bottom) = (area.left(), area.top(), area.right(), area.bottom());
        let sides = [
            ("top", [left, top, right, top]),
            ("right", [right, top, right, bottom]),
            ("bottom", [left, bottom, right, bottom]),
            ("left", [left, top, left, bottom]),
        ];
        let stroke = |side: &str| {
            let (colour, width) = (
                style.get(&format!("border-{side}-color")),
                style.pixels(&format!("border-{side}-width")),
            );
            (width > 0.0 && colour != TRANSPARENT)
                .then(|| format!(r#"stroke="{colour}" stroke-width="{width}""#))
        };
        let borders: Vec<_> = sides
            .iter()
            .filter_map(|(side, ends)| Some((stroke(side)?, ends)))
            .collect();
        let outline = borders
            .first()
            .filter(|_| borders.len() == sides.len())
            .map(|(stroke, _)| stroke.as_str());
        let fill = Some(style.get("background-color")).filter(|colour| colour != TRANSPARENT);
        if fill.is_some() || outline.is_some() {
            let (fill, radius) = (
                fill.as_deref().unwrap_or("none"),
                style.pixels("border-top-left-radius"),
            );
            self.body += &format!(
                r#"<rect {} rx="{radius}" fill="{fill}" {}/>"#,
                place(area),
                outline.unwrap_or_default()
            );
        }
        for (stroke, [x1, y1, x2, y2]) in borders.iter().filter(|_| outline.is_none()) {
            self.body += &format!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" {stroke}/>"#);
        }
    }

    /// Text that the stylesheet puts before an element's own, such as the sign of a changed node.
    fn marker(&mut self, element: &Element, style: &Style, area: &DomRect) -> Result<(), JsValue> {
        let marker = Style(
            window()
                .get_computed_style_with_pseudo_elt(element, "::before")?
                .ok_or(JsValue::NULL)?,
        );
        let content = marker.0.get_property_value("content")?;
        if let Some(text) = content
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            let (left, top) = (
                area.x() + style.pixels("padding-left"),
                area.y() + style.pixels("padding-top"),
            );
            self.text(
                text,
                left,
                top + marker.pixels("line-height") * BASELINE_SHARE,
                &marker,
            );
        }
        Ok(())
    }

    /// A browser does not say where it broke a text into lines, only where each character went.
    fn text_node(&mut self, node: &Node, style: &Style) -> Result<(), JsValue> {
        let (text, range) = (
            node.node_value().unwrap_or_default(),
            document().create_range()?,
        );
        range.select_node_contents(node)?;
        let mut lines: Vec<(DomRect, String)> = Vec::new();
        // The picture keeps every space, so it must get none that the browser has collapsed.
        let may_collapse = text.starts_with(char::is_whitespace) || text.contains("  ");
        if !may_collapse
            && range
                .get_client_rects()
                .is_some_and(|pieces| pieces.length() == 1)
        {
            lines.push((range.get_bounding_client_rect(), text));
        } else {
            let mut offset = 0;
            for character in text.chars() {
                range.set_start(node, offset)?;
                offset += character.len_utf16() as u32;
                range.set_end(node, offset)?;
                let area = range.get_bounding_client_rect();
                match lines.last_mut() {
                    _ if area.width() == 0.0 => {}
                    Some((first, line)) if area.top() < first.top() + first.height() / 2.0 => {
                        line.push(character)
                    }
                    _ => lines.push((area, character.into())),
                }
            }
        }
        for (area, line) in lines {
            self.text(
                &line,
                area.x(),
                area.y() + area.height() * BASELINE_SHARE,
                style,
            );
        }
        Ok(())
    }

    /// The lines of a `textarea` that fit into it.
    fn field(&mut self, value: &str, style: &Style, area: &DomRect) {
        let (left, top) = (
            area.x() + style.pixels("padding-left"),
            area.y() + style.pixels("padding-top"),
        );
        let baselines = (0..)
            .map(|line| top + (f64::from(line) + BASELINE_SHARE) * style.pixels("line-height"));
        for (line, baseline) in value
            .lines()
            .zip(baselines.take_while(|baseline| *baseline < area.bottom()))
        {
            self.text(line, left, baseline, style);
        }
    }

    fn text(&mut self, text: &str, x: f64, y: f64, style: &Style) {
        let colour = style.get("color");
        if colour == TRANSPARENT || text.trim().is_empty() {
            return;
        }
        let text = if style.get("text-transform") == "uppercase" {
            text.to_uppercase()
        } else {
            text.to_owned()
        };
        let font = TYPE
            .map(|property| format!(r#" {property}="{}""#, style.get(property)))
            .concat();
        self.body += &format!(
            r#"<text x="{x:.1}" y="{y:.1}" fill="{colour}"{font} xml:space="preserve">{}</text>"#,
            escaped(&text)
        );
    }
}
