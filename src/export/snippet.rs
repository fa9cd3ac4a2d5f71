//! The lines that embed a scenario's link in a web page, a slide deck or a notebook. Each puts the
//! page into an `iframe`, in its presentation layout.

use super::escaped;
use crate::scenario::link::{Panel, Staging, StartMode};

/// A kind of document that a scenario can be embedded in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Page,
    Reveal,
    Slidev,
    Jupyter,
}

impl Host {
    pub const ALL: [Host; 4] = [Host::Page, Host::Reveal, Host::Slidev, Host::Jupyter];

    pub fn name(self) -> &'static str {
        match self {
            Host::Page => "Web page",
            Host::Reveal => "reveal.js",
            Host::Slidev => "Slidev",
            Host::Jupyter => "Jupyter",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Host::Page => "For a blog, a course page or Marp. It opens paused at this moment.",
            Host::Reveal => {
                "Also for Quarto. It plays from this moment while its slide shows, and prints as a \
                 still."
            }
            Host::Slidev => {
                "The front matter of a slide. It plays from this moment while it can be seen."
            }
            Host::Jupyter => "A cell of a Python notebook. It opens paused at this moment.",
        }
    }

    /// Writes the lines to paste. `address` must be a whole link with no [`Staging`] of its own.
    pub fn snippet(self, address: &str, title: &str) -> String {
        let start = match self {
            Host::Reveal => Some(StartMode::Slide),
            Host::Slidev => Some(StartMode::Auto),
            Host::Page | Host::Jupyter => None,
        };
        let staging = Staging {
            present: Some(Panel::View),
            start,
            ..Staging::default()
        };
        let address = format!("{address}{}", staging.options());
        // A JSON string is also a valid string in YAML and in Python.
        let quoted = serde_json::Value::from(address.as_str());
        let source = escaped(&address);
        // Slides are often Vue or Liquid templates, in which braces would start code.
        let title = escaped(title).replace('{', "&#123;");
        let rest =
            format!(r#"title="{title}" allow="clipboard-write; fullscreen" style="border: 0""#);
        match self {
            Host::Page => {
                format!(r#"<iframe src="{source}" width="100%" height="552" {rest}></iframe>"#)
            }
            // Unless preloaded, a frame is blank in print. Quarto would try to inline it unless it
            // is marked external.
            Host::Reveal => {
                let loading = r#"data-preload data-external="1""#;
                let size = r#"width="960" height="540""#;
                format!(r#"<iframe data-src="{source}" {loading} {size} {rest}></iframe>"#)
            }
            Host::Slidev => format!("---\nlayout: iframe\nurl: {quoted}\n---"),
            Host::Jupyter => {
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
        for host in Host::ALL {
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
