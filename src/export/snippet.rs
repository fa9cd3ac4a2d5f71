//! The lines that embed a scenario's link in a web page, a slide deck or a notebook. Each puts the
//! page into an `iframe`, in its presentation layout.

use super::escaped;
use crate::scenario::link::{Panel, Presentation, StartMode};

/// A kind of document that a scenario can be embedded in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EmbeddingHost {
    Page,
    Reveal,
    Slidev,
    Jupyter,
}

impl EmbeddingHost {
    pub const ALL: [EmbeddingHost; 4] = [
        EmbeddingHost::Page,
        EmbeddingHost::Reveal,
        EmbeddingHost::Slidev,
        EmbeddingHost::Jupyter,
    ];

    pub fn name(self) -> &'static str {
        match self {
            EmbeddingHost::Page => "Web page",
            EmbeddingHost::Reveal => "reveal.js",
            EmbeddingHost::Slidev => "Slidev",
            EmbeddingHost::Jupyter => "Jupyter",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            EmbeddingHost::Page => {
                "For a blog, a course page or Marp. It opens paused at this moment."
            }
            EmbeddingHost::Reveal => {
                "Also for Quarto. It plays from this moment while its slide shows, and prints as a \
                 still."
            }
            EmbeddingHost::Slidev => {
                "The front matter of a slide. It plays from this moment while it can be seen."
            }
            EmbeddingHost::Jupyter => {
                "A cell of a Python notebook. It opens paused at this moment."
            }
        }
    }

    /// Writes the lines to paste. `address` must be a whole link with no [`Presentation`] of its
    /// own.
    pub fn snippet(self, address: &str, title: &str) -> String {
        let start = match self {
            EmbeddingHost::Reveal => Some(StartMode::Slide),
            EmbeddingHost::Slidev => Some(StartMode::Auto),
            EmbeddingHost::Page | EmbeddingHost::Jupyter => None,
        };
        let presentation = Presentation {
            present: Some(Panel::View),
            start,
            ..Presentation::default()
        };
        let address = format!("{address}{}", presentation.options());
        // A JSON string is also a valid string in YAML and in Python.
        let quoted = serde_json::Value::from(address.as_str());
        let source = escaped(&address);
        // Slides are often Vue or Liquid templates, in which braces would start code.
        let title = escaped(title).replace('{', "&#123;");
        let rest =
            format!(r#"title="{title}" allow="clipboard-write; fullscreen" style="border: 0""#);
        match self {
            EmbeddingHost::Page => {
                format!(r#"<iframe src="{source}" width="100%" height="552" {rest}></iframe>"#)
            }
            // Unless preloaded, a frame is blank in print. Quarto would try to inline it unless it
            // is marked external.
            EmbeddingHost::Reveal => {
                let loading = r#"data-preload data-external="1""#;
                let size = r#"width="960" height="540""#;
                format!(r#"<iframe data-src="{source}" {loading} {size} {rest}></iframe>"#)
            }
            EmbeddingHost::Slidev => format!("---\nlayout: iframe\nurl: {quoted}\n---"),
            EmbeddingHost::Jupyter => {
                format!("from IPython.display import IFrame\nIFrame({quoted}, \"100%\", 552)")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_cannot_leave_its_attribute_and_the_options_are_in_the_fragment() {
        for host in EmbeddingHost::ALL {
            let snippet = host.snippet("https://example.org/#lesson=barriers", "\"><b>{{ x }}");
            assert!(!snippet.contains("<b>"), "{snippet}");
            assert!(!snippet.contains("{{"), "{snippet}");
            assert!(
                snippet
                    .replace("&amp;", "&")
                    .contains("#lesson=barriers&present"),
                "{snippet}"
            );
        }
    }
}
