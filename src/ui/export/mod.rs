//! Saving what is on screen as a file.
//!
//! An export has two halves. [`save`] first takes all that it needs from the screen, at the moment
//! of the click. The slow part, such as fetching fonts or running a query to its end, then goes on
//! in the background while the user does something else.
//!
//! Read [`save`] first, and then `contents.rs`, which has both halves for each format. `drawing.rs`
//! makes a picture of a panel, with `tracer.rs` and `style.rs`, and `own_files.rs` finds the page's
//! fonts and code.

mod contents;
mod drawing;
mod file;
mod own_files;
mod style;
mod tracer;

use contents::{ExportContents, shows_earlier_run};
pub use file::ExportFile;
use gloo_timers::callback::Timeout;
use gloo_utils::document;
use js_sys::Error;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, HtmlAnchorElement, Url};

use crate::base::error::comma_list;
use crate::export::file_stem;
use crate::host::player::Player;
use crate::scenario::Scenario;

/// A browser reads a download's address some time after the click, so the address has to last.
const DOWNLOAD_ADDRESS_LIFE_MS: u32 = 60_000;

/// Starts to save a file. `fragment` is the link to what is on screen. The future yields what the
/// user has to be told, if anything: why the export failed, or what the file lacks.
pub fn save(
    file: ExportFile,
    player: &Player,
    fragment: String,
) -> impl Future<Output = Option<String>> + use<> {
    let stem = file_stem(player.scenario().title.as_deref());
    let name = file.name(&stem);
    let contents = ExportContents::capture(file, player, fragment, stem);
    let mut remarks = remarks_about(file, &name, player);
    async move {
        match finish(contents, &name, &mut remarks).await {
            Err(error) => Some(format!("{name} cannot be saved. {}", describe(&error))),
            Ok(()) if remarks.is_empty() => None,
            Ok(()) => Some(remarks.join(" ")),
        }
    }
}

async fn finish(
    contents: Result<ExportContents, JsValue>,
    name: &str,
    remarks: &mut Vec<String>,
) -> Result<(), JsValue> {
    let blob = contents?.into_blob(remarks).await?;
    download(name, &blob)
}

/// The ways in which the file will differ from what the user may expect.
fn remarks_about(file: ExportFile, name: &str, player: &Player) -> Vec<String> {
    let mut remarks = Vec::new();
    let has_file_mistake = player.file_mistake().is_some();
    let is_outdated = match file {
        ExportFile::Svg(_) | ExportFile::Png(_) => shows_earlier_run(player),
        // These can hold a query that has a typo, but not a scenario file that does not parse.
        ExportFile::Json | ExportFile::Html => has_file_mistake,
        ExportFile::Csv | ExportFile::Zip | ExportFile::Toml => false,
    };
    if is_outdated {
        remarks.push(format!(
            "{name} has an earlier version, because your latest edit has an error."
        ));
    }

    let unread = unread_files(player.scenario());
    if matches!(file, ExportFile::Toml | ExportFile::Json) && !unread.is_empty() {
        let unread = comma_list(unread);
        remarks.push(format!(
            "{name} also holds files that no table reads: {unread}."
        ));
    }
    if file == ExportFile::Toml && has_file_mistake {
        remarks.push(format!(
            "{name} is saved with its mistake, and without any later edit made outside the File \
             tab."
        ));
    }
    remarks
}

/// The user may have forgotten these files, and may not want to pass them on.
fn unread_files(scenario: &Scenario) -> Vec<&String> {
    let read: Vec<&String> = scenario.named_files().map(|(name, _)| name).collect();
    scenario
        .files
        .keys()
        .filter(|name| !read.contains(name))
        .collect()
}

fn describe(error: &JsValue) -> String {
    match error.dyn_ref::<Error>() {
        Some(error) => error.message().into(),
        None => "The browser refused.".into(),
    }
}

/// A page saves a file by clicking on a link to it.
fn download(name: &str, blob: &Blob) -> Result<(), JsValue> {
    let address = Url::create_object_url_with_blob(blob)?;
    let anchor: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    anchor.set_href(&address);
    anchor.set_download(name);
    anchor.click();

    let release = move || {
        Url::revoke_object_url(&address).ok();
    };
    Timeout::new(DOWNLOAD_ADDRESS_LIFE_MS, release).forget();
    Ok(())
}
