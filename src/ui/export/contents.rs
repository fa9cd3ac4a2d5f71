//! What goes into an exported file: first as it is captured from the screen, and then as bytes.
//!
//! Errors here are JavaScript's, since most come from the browser. Their messages are shown.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gloo_timers::future::TimeoutFuture;
use gloo_utils::document;
use js_sys::{Array, Error, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, CanvasRenderingContext2d, HtmlCanvasElement, HtmlImageElement};

use super::drawing::SvgDrawing;
use super::file::ExportFile;
use super::own_files;
use crate::export::cluster::Export;
use crate::host::LoadedRun;
use crate::host::player::Player;
use crate::ui::browser::budget;
use crate::{base, export};

/// A PNG has this many pixels for each one on screen, so that it is sharp on a projector.
const PNG_SCALE: f64 = 3.0;
/// A canvas holds no more than this, so a larger picture gets a smaller scale.
const PNG_SIDE_MAX: f64 = 8_192.0;
/// How long an export may keep the page from drawing.
const WORK_SLICE_MS: f64 = 8.0;

pub enum ExportContents {
    Text(String),
    Csv(export::Csv),
    Svg(SvgDrawing),
    Png(SvgDrawing),
    Page {
        fragment: String,
        title: Option<String>,
    },
    Cluster {
        export: Box<Export>,
        folder_name: String,
    },
}

impl ExportContents {
    /// Takes all that a file needs from the screen and the player.
    pub fn capture(
        file: ExportFile,
        player: &Player,
        fragment: String,
        stem: String,
    ) -> Result<ExportContents, JsValue> {
        Ok(match file {
            ExportFile::Svg(panel) => ExportContents::Svg(SvgDrawing::of(panel)?),
            ExportFile::Png(panel) => ExportContents::Png(SvgDrawing::of(panel)?),
            ExportFile::Csv => ExportContents::Csv(final_result(player)?),
            ExportFile::Html => {
                let title = player.scenario().title.clone();
                ExportContents::Page { fragment, title }
            }
            ExportFile::Json => {
                let json = serde_json::json!(player.draft().written());
                ExportContents::Text(format!("{json:#}\n"))
            }
            ExportFile::Toml => ExportContents::Text(player.draft().file_text().into()),
            ExportFile::Zip => {
                let export = Box::new(cluster_export(player)?);
                ExportContents::Cluster {
                    export,
                    folder_name: stem,
                }
            }
        })
    }

    /// Makes the file's bytes, and adds to `remarks` whatever the file turns out to lack.
    pub async fn into_blob(self, remarks: &mut Vec<String>) -> Result<Blob, JsValue> {
        match self {
            ExportContents::Text(text) => text_blob(&text),
            ExportContents::Csv(csv) => {
                remarks.extend(csv.remark());
                text_blob(&csv.text)
            }
            ExportContents::Svg(drawing) => text_blob(&drawing.svg(&own_files::fonts().await?)),
            ExportContents::Png(drawing) => rasterize(&drawing).await,
            ExportContents::Page { fragment, title } => {
                text_blob(&own_files::page_opening(&fragment, title.as_deref()).await?)
            }
            ExportContents::Cluster {
                export,
                folder_name,
            } => archive(*export, &folder_name, remarks).await,
        }
    }
}

/// Whether the run on screen is the last good one, because the latest edit has been refused.
pub fn shows_earlier_run(player: &Player) -> bool {
    player.loaded.is_some() && (player.is_stale() || player.file_mistake().is_some())
}

/// The run of the scenario as it is typed. Rows in a file do not show which query produced them, so
/// no earlier run will do.
fn up_to_date_run(player: &Player) -> Result<&LoadedRun, Error> {
    if shows_earlier_run(player) {
        return Err(Error::new(
            "Your latest edit has an error, so the result on screen is an earlier query's.",
        ));
    }
    player
        .loaded
        .as_ref()
        .ok_or_else(|| Error::new("Nothing has run."))
}

fn final_result(player: &Player) -> Result<export::Csv, Error> {
    let Some(finished) = up_to_date_run(player)?.timeline.finished() else {
        return Err(Error::new("The query is still running."));
    };
    let report = finished.report().map_err(to_js_error)?;
    Ok(export::csv(&report))
}

/// A query that is still running is exported without its result, since it may be too large for the
/// page to finish.
fn cluster_export(player: &Player) -> Result<Export, Error> {
    let loaded = up_to_date_run(player)?;
    let run = loaded
        .timeline
        .finished()
        .unwrap_or(loaded.timeline.furthest());
    Export::new(&loaded.scenario, run).map_err(to_js_error)
}

fn to_js_error(error: base::error::Error) -> Error {
    Error::new(&error.message)
}

fn text_blob(text: &str) -> Result<Blob, JsValue> {
    Blob::new_with_str_sequence(&Array::of1(&text.into()))
}

async fn archive(
    mut export: Export,
    folder_name: &str,
    remarks: &mut Vec<String>,
) -> Result<Blob, JsValue> {
    while !export.work(budget::for_the_next(WORK_SLICE_MS)) {
        budget::check_memory().map_err(to_js_error)?;
        TimeoutFuture::new(0).await;
    }
    let folder = export.finish();
    let bytes = folder.zipped(folder_name).map_err(to_js_error)?;
    if !folder.left_out.is_empty() {
        let reasons = folder.left_out.join(" ");
        remarks.push(format!("The export leaves some things out. {reasons}"));
    }
    if !folder.doubts.is_empty() {
        let reasons = folder.doubts.join(" ");
        remarks.push(format!(
            "Its rows cannot be compared with Weir's. {reasons}"
        ));
    }
    Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(&bytes[..])))
}

/// Has the browser load the SVG as an image, paint it on a canvas, and encode the canvas as a PNG.
async fn rasterize(drawing: &SvgDrawing) -> Result<Blob, JsValue> {
    let image = HtmlImageElement::new()?;
    let svg = drawing.svg(&own_files::fonts().await?);
    image.set_src(&format!(
        "data:image/svg+xml;base64,{}",
        STANDARD.encode(svg)
    ));
    JsFuture::from(image.decode()).await?;

    let scale = PNG_SCALE.min(PNG_SIDE_MAX / drawing.width.max(drawing.height));
    let width = drawing.width * scale;
    let height = drawing.height * scale;
    let canvas: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
    canvas.set_width(width as u32);
    canvas.set_height(height as u32);
    let context = canvas.get_context("2d")?.ok_or(JsValue::NULL)?;
    let context: CanvasRenderingContext2d = context.unchecked_into();
    context.draw_image_with_html_image_element_and_dw_and_dh(&image, 0.0, 0.0, width, height)?;

    let encoded = Promise::new(&mut |resolve, reject| {
        if let Err(error) = canvas.to_blob(&resolve) {
            reject.call1(&JsValue::NULL, &error).ok();
        }
    });
    JsFuture::from(encoded).await?.dyn_into()
}
