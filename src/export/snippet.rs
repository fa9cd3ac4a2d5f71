//! The lines that put a link into a frame, for each kind of host.

use super::escaped;
use crate::scenario::link::{Panel, Staging, StartMode};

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

    /// `address` is a whole link, with no staging of its own.
    pub fn snippet(self, address: &str, title: &str) -> String {
        let start = match self {
            Host::Reveal => Some(StartMode::Slide),
            Host::Slidev => Some(StartMode::Auto),
            Host::Page | Host::Jupyter => None,
        };
        let address = address.to_owned()
            + &Staging {
                present: Some(Panel::View),
                start,
                ..Staging::default()
            }
            .options();
        // A string of JSON is one of YAML and of Python too.
        let quoted = serde_json::Value::from(address.as_str());
        // Slides are often Vue or Liquid templates, in which braces would start code.
        let (source, title) = (escaped(&address), escaped(title).replace('{', "&#123;"));
        let rest =
            format!(r#"title="{title}" allow="clipboard-write; fullscreen" style="border: 0""#);
        match self {
            Host::Page => {
                format!(r#"<iframe src="{source}" width="100%" height="552" {rest}></iframe>"#)
            }
            // Unless preloaded, a frame is blank in print. Quarto would try to inline it unless it
            // is marked external.
            Host::Reveal => format!(
                r#"<iframe data-src="{source}" data-preload data-external="1" width="960" height="540" {rest}></iframe>"#
            ),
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
            assert!(
                !snippet.contains("<b>") && !snippet.contains("{{"),
                "{snippet}"
            );
            assert!(
                snippet
                    .replace("&amp;", "&")
                    .contains("#lesson=barriers&present"),
                "{snippet}"
            );
        }
    }
}
