//! The Export menu, and the files that it saves.

mod drawing;
mod own_files;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use drawing::SvgDrawing;
use gloo_timers::callback::Timeout;
use gloo_timers::future::TimeoutFuture;
use gloo_utils::document;
use js_sys::{Array, Error, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    Blob, CanvasRenderingContext2d, HtmlAnchorElement, HtmlCanvasElement, HtmlImageElement, Url,
};
use yew::prelude::*;

use super::budget;
use super::view::PageMessage;
use crate::base::error::comma_list;
use crate::export;
use crate::export::cluster::Export;
use crate::host::player::{LoadedRun, Player};
use crate::scenario::link::Panel;

/// Sharp on a projector, unless that is more than a canvas holds.
const PNG_SCALE: f64 = 3.0;
const PNG_SIDE_MAX: f64 = 8_192.0;
/// A browser reads a download's address some time after the click.
const DOWNLOAD_ADDRESS_LIFE_MS: u32 = 60_000;
/// How long an export may keep the page from drawing.
const WORK_SLICE_MS: f64 = 8.0;

#[derive(Clone, Copy, PartialEq)]
pub enum ExportFile {
    Svg(Panel),
    Png(Panel),
    Csv,
    Html,
    Toml,
    Json,
    Zip,
}

impl ExportFile {
    fn format(self) -> &'static str {
        match self {
            ExportFile::Svg(_) => "SVG",
            ExportFile::Png(_) => "PNG",
            ExportFile::Csv => "CSV",
            ExportFile::Html => "HTML",
            ExportFile::Toml => "TOML",
            ExportFile::Json => "JSON",
            ExportFile::Zip => "ZIP",
        }
    }
}

const MENU: [(&str, &str, &[ExportFile]); 5] = [
    (
        "Upper view",
        "As it is at this moment",
        &[ExportFile::Svg(Panel::View), ExportFile::Png(Panel::View)],
    ),
    (
        "Lower view",
        "The chart or table",
        &[
            ExportFile::Svg(Panel::Details),
            ExportFile::Png(Panel::Details),
        ],
    ),
    ("Result", "Every row, at the run's end", &[ExportFile::Csv]),
    (
        "Scenario",
        "HTML plays it offline",
        &[ExportFile::Html, ExportFile::Toml, ExportFile::Json],
    ),
    (
        "Real cluster",
        "Runs on Spark or Flink, and checks the result",
        &[ExportFile::Zip],
    ),
];

pub fn menu(send: &Callback<PageMessage>) -> Html {
    let row = |(what, about, files): (&'static str, &'static str, &[ExportFile])| {
        let button = |&file: &ExportFile| {
            let label = format!("{what} as {}", file.format());
            html! { <button class="button" aria-label={label} onclick={send.reform(move |_| PageMessage::Export(file))}>{file.format()}</button> }
        };
        html! { <li><div><strong>{what}</strong><span>{about}</span></div>{for files.iter().map(button)}</li> }
    };
    html! {
        <details class="menu right">
            <summary class="button">{"Export"}<span class="caret" /></summary>
            <ul class="popover export">{for MENU.map(row)}</ul>
        </details>
    }
}

/// Takes what it needs from the screen at once, and may finish later. `fragment` is the link to
/// that screen. Gives what the user has to be told: why it failed, or what the file lacks.
pub fn save(
    file: ExportFile,
    player: &Player,
    fragment: String,
) -> impl Future<Output = Option<String>> + use<> {
    let title = player.scenario().title.clone();
    let stem = export::file_stem(title.as_deref());
    let contents = match file {
        ExportFile::Svg(panel) => drawing::of(panel).map(Contents::Svg),
        ExportFile::Png(panel) => drawing::of(panel).map(Contents::Png),
        ExportFile::Csv => result(player).map(Contents::Csv),
        ExportFile::Html => Ok(Contents::Page {
            fragment,
            title: title.clone(),
        }),
        ExportFile::Json => Ok(Contents::Text(format!(
            "{:#}\n",
            serde_json::json!(player.draft().written())
        ))),
        ExportFile::Toml => Ok(Contents::Text(player.draft().file_text().into())),
        ExportFile::Zip => cluster(player).map(|export| Contents::Cluster {
            export,
            folder: stem.clone(),
        }),
    };
    // An imported file gives the scenario its title, so without this the result would be saved over
    // that file.
    let suffix = if file == ExportFile::Csv {
        "-result"
    } else {
        ""
    };
    let name = format!("{stem}{suffix}.{}", file.format().to_lowercase());
    let mut remarks = Vec::new();
    let is_outdated = match file {
        ExportFile::Svg(_) | ExportFile::Png(_) => shows_earlier_run(player),
        // These hold a query that has a typo, but cannot hold a scenario file that does not parse.
        ExportFile::Json | ExportFile::Html => player.file_mistake().is_some(),
        ExportFile::Csv | ExportFile::Zip | ExportFile::Toml => false,
    };
    if is_outdated {
        remarks.push(format!(
            "{name} has an earlier version, because your latest edit has an error."
        ));
    }
    let scenario = player.scenario();
    let named: Vec<&String> = scenario.named_files().map(|(name, _)| name).collect();
    let unnamed: Vec<&String> = scenario
        .files
        .keys()
        .filter(|name| !named.contains(name))
        .collect();
    if matches!(file, ExportFile::Toml | ExportFile::Json) && !unnamed.is_empty() {
        remarks.push(format!(
            "{name} also holds files that no table reads: {}.",
            comma_list(unnamed)
        ));
    }
    if file == ExportFile::Toml && player.file_mistake().is_some() {
        remarks.push(format!(
            "{name} is saved with its mistake, and without any later edit made outside the File \
             tab."
        ));
    }
    async move {
        let saved = async { download(&name, &contents?.into_blob(&mut remarks).await?) }.await;
        let words = |error: JsValue| {
            error
                .dyn_ref::<Error>()
                .map_or("The browser refused.".into(), |error| error.message())
        };
        match saved {
            Err(error) => Some(format!("{name} cannot be saved. {}", words(error))),
            Ok(()) => (!remarks.is_empty()).then(|| remarks.join(" ")),
        }
    }
}

enum Contents {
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
        folder: String,
    },
}

impl Contents {
    async fn into_blob(self, remarks: &mut Vec<String>) -> Result<Blob, JsValue> {
        let text = match self {
            Contents::Text(text) => text,
            Contents::Csv(csv) => {
                remarks.extend(csv.remark());
                csv.text
            }
            Contents::Svg(drawing) => drawing.svg(&own_files::fonts().await?),
            Contents::Png(drawing) => return rasterise(&drawing).await,
            Contents::Page { fragment, title } => {
                own_files::page_opening(&fragment, title.as_deref()).await?
            }
            Contents::Cluster { export, folder } => {
                return archive(*export, &folder, remarks).await;
            }
        };
        Blob::new_with_str_sequence(&Array::of1(&text.into()))
    }
}

/// The last good run stays on screen while an edit is refused.
fn shows_earlier_run(player: &Player) -> bool {
    player.loaded.is_some() && (player.is_stale() || player.file_mistake().is_some())
}

/// The run of the scenario as it is typed. Rows in a file do not show which query gave them, so no
/// earlier run will do.
fn current_run(player: &Player) -> Result<&LoadedRun, Error> {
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

fn result(player: &Player) -> Result<export::Csv, JsValue> {
    let loaded = current_run(player)?;
    let finished = loaded
        .timeline
        .finished()
        .ok_or_else(|| Error::new("The query is still running."))?;
    Ok(export::csv(
        &finished
            .report()
            .map_err(|error| Error::new(&error.message))?,
    ))
}

/// A query that is still running goes without its result, since it may be too large for the page.
fn cluster(player: &Player) -> Result<Box<Export>, JsValue> {
    let loaded = current_run(player)?;
    let run = loaded
        .timeline
        .finished()
        .unwrap_or(loaded.timeline.furthest());
    Ok(Box::new(
        Export::new(&loaded.scenario, run).map_err(|error| Error::new(&error.message))?,
    ))
}

async fn archive(
    mut export: Export,
    name: &str,
    remarks: &mut Vec<String>,
) -> Result<Blob, JsValue> {
    while !export.work(budget::for_the_next(WORK_SLICE_MS)) {
        budget::check_memory().map_err(|error| Error::new(&error.message))?;
        TimeoutFuture::new(0).await;
    }
    let folder = export.finish();
    let bytes = folder
        .zipped(name)
        .map_err(|error| Error::new(&error.message))?;
    if !folder.left_out.is_empty() {
        remarks.push(format!(
            "The export leaves some things out. {}",
            folder.left_out.join(" ")
        ));
    }
    if !folder.doubts.is_empty() {
        remarks.push(format!(
            "Its rows cannot be compared with Weir's. {}",
            folder.doubts.join(" ")
        ));
    }
    Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(&bytes[..])))
}

async fn rasterise(drawing: &SvgDrawing) -> Result<Blob, JsValue> {
    let image = HtmlImageElement::new()?;
    image.set_src(&format!(
        "data:image/svg+xml;base64,{}",
        STANDARD.encode(drawing.svg(&own_files::fonts().await?))
    ));
    JsFuture::from(image.decode()).await?;

    let scale = PNG_SCALE.min(PNG_SIDE_MAX / drawing.width.max(drawing.height));
    let (width, height) = (drawing.width * scale, drawing.height * scale);
    let canvas: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
    canvas.set_width(width as u32);
    canvas.set_height(height as u32);
    let pen: CanvasRenderingContext2d = canvas
        .get_context("2d")?
        .ok_or(JsValue::NULL)?
        .unchecked_into();
    pen.draw_image_with_html_image_element_and_dw_and_dh(&image, 0.0, 0.0, width, height)?;
    let encoded = Promise::new(&mut |resolve, reject| {
        canvas
            .to_blob(&resolve)
            .unwrap_or_else(|error| drop(reject.call1(&JsValue::NULL, &error)))
    });
    JsFuture::from(encoded).await?.dyn_into()
}

fn download(name: &str, blob: &Blob) -> Result<(), JsValue> {
    let address = Url::create_object_url_with_blob(blob)?;
    let anchor: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    anchor.set_href(&address);
    anchor.set_download(name);
    anchor.click();
    Timeout::new(DOWNLOAD_ADDRESS_LIFE_MS, move || {
        drop(Url::revoke_object_url(&address))
    })
    .forget();
    Ok(())
}
