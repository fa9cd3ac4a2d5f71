//! The Export menu: one row for each thing that can be saved, with a button for each format.
//!
//! The files themselves are made in `ui/export/`.

use yew::prelude::*;

use crate::scenario::link::Panel;
use crate::ui::export::ExportFile;
use crate::ui::message::{PageMessage, PageSender};

struct ExportRow {
    name: &'static str,
    about: &'static str,
    files: &'static [ExportFile],
}

const ROWS: [ExportRow; 5] = [
    ExportRow {
        name: "Upper view",
        about: "As it is at this moment",
        files: &[ExportFile::Svg(Panel::View), ExportFile::Png(Panel::View)],
    },
    ExportRow {
        name: "Lower view",
        about: "The chart or table",
        files: &[
            ExportFile::Svg(Panel::Details),
            ExportFile::Png(Panel::Details),
        ],
    },
    ExportRow {
        name: "Result",
        about: "Every row, at the run's end",
        files: &[ExportFile::Csv],
    },
    ExportRow {
        name: "Scenario",
        about: "HTML plays it offline",
        files: &[ExportFile::Html, ExportFile::Toml, ExportFile::Json],
    },
    ExportRow {
        name: "Real cluster",
        about: "Runs on Spark or Flink, and checks the result",
        files: &[ExportFile::Zip],
    },
];

pub fn view(send: &PageSender) -> Html {
    html! {
        <details class="menu right">
            <summary class="button">{"Export"}<span class="caret" /></summary>
            <ul class="popover export">{for ROWS.iter().map(|row| row.html(send))}</ul>
        </details>
    }
}

impl ExportRow {
    fn html(&self, send: &PageSender) -> Html {
        let button = |&file: &ExportFile| {
            let label = format!("{} as {}", self.name, file.format());
            let onclick = send.on(PageMessage::Export(file));
            html! { <button class="button" aria-label={label} {onclick}>{file.format()}</button> }
        };
        html! {
            <li>
                <div><strong>{self.name}</strong><span>{self.about}</span></div>
                {for self.files.iter().map(button)}
            </li>
        }
    }
}
