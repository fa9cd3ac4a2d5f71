//! Everything in a link besides the scenario: the moment, the step, the open tabs, and the layout
//! for an audience.
//!
//! Most of it can be packed into the payload, or be spelt out as `&name=value` options. The options
//! are for people to edit, such as the author of a slide, so each mistake gets a message that says
//! what the option takes.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, value};
use serde::{Deserialize, Serialize};

use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::scenario::at_step::Covered;
use crate::scenario::contrast::Contrast;
use crate::scenario::fields::is_default;
use crate::scenario::tabs::{LowerTab, UpperTab};

const OPTIONS: [&str; 11] = [
    "step", "at", "view", "details", "speed", "compare", "digest", "present", "bare", "start",
    "theme",
];
const DIGEST_DIGITS: usize = 16;

/// Where in a run the page stands, and what it shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkView {
    /// The moment to open at, paused. Without one the run plays from its start.
    #[serde(skip_serializing_if = "is_default")]
    pub at_ms: Option<u64>,
    /// The step of the lesson, from 0.
    #[serde(skip_serializing_if = "is_default")]
    pub step: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub upper: Option<UpperTab>,
    #[serde(skip_serializing_if = "is_default")]
    pub lower: Option<LowerTab>,
    #[serde(skip_serializing_if = "is_default")]
    pub speed: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub compare: Option<Contrast>,
    /// The digest that the run had for the link's author.
    #[serde(skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    /// What the step has covered. `None`, in a view with no moment, means that the step has not
    /// been entered yet.
    #[serde(skip_serializing_if = "is_default")]
    pub covered: Option<Covered>,
    /// How many of the scenario's last actions were done by hand, and so can be undone.
    #[serde(skip_serializing_if = "is_default")]
    pub actions_by_hand: u32,
    /// This is never packed into the payload, so that the author of a slide can edit it.
    #[serde(skip)]
    pub presentation: Presentation,
}

/// How the page is laid out for an audience, and what sets it going.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Presentation {
    /// The one panel that presentation mode shows.
    pub present: Option<Panel>,
    /// Whether presentation mode leaves out the words beside that panel.
    pub bare: bool,
    pub start: Option<StartMode>,
    /// A theme to use in place of the system's.
    pub theme: Option<Theme>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Panel {
    View,
    Details,
}

/// When an embedded run starts to play.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StartMode {
    /// As soon as the page can be seen, even if the link names a moment.
    Auto,
    /// When the page's slide is shown. Until then the page is a still picture.
    Slide,
    Click,
    /// Only after an edit. The scenario is not even planned, because it stopped the engine last
    /// time.
    Edit,
}

impl LinkView {
    /// The view that a link's options describe on their own, as in `step=2&present`.
    pub fn from_options(options: &str) -> Result<LinkView> {
        let mut view = LinkView::default();
        for option in split_options(options) {
            view.apply(option)?;
        }
        Ok(view)
    }

    /// Whether the link's scenario is at its step, and not as it was written.
    pub(super) fn is_at_step(&self) -> bool {
        self.covered.is_some() || self.at_ms.is_some()
    }

    pub(super) fn apply(&mut self, option: LinkOption) -> Result<()> {
        match option.name {
            "step" => self.step = option.step()?,
            "at" => self.at_ms = Some(option.millis()?),
            "view" => self.upper = Some(option.variant()?),
            "details" => self.lower = Some(option.variant()?),
            "speed" => self.speed = Some(option.speed()?),
            "compare" => self.compare = Some(option.contrast()?),
            "digest" => self.digest = Some(option.digest()?),
            "present" if option.value.is_none() => self.presentation.present = Some(Panel::View),
            "present" => self.presentation.present = Some(option.variant()?),
            "bare" if option.value.is_none() => self.presentation.bare = true,
            "bare" => return Err(option.takes("no value")),
            "start" => self.presentation.start = Some(option.variant()?),
            "theme" => self.presentation.theme = Some(option.variant()?),
            name => {
                let hint = did_you_mean(name, OPTIONS);
                return Err(Class::WeirInvalidLink.error(format!(
                    "This link is cut off, or from a newer release: there is no option \
                     `{name}`.{hint}"
                )));
            }
        }
        Ok(())
    }

    /// Spells the view out as options, each of which starts with `&`.
    pub fn options(&self) -> String {
        let mut options = String::new();
        if self.step > 0 {
            options += &format!("&step={}", u64::from(self.step) + 1);
        }
        if let Some(at_ms) = self.at_ms {
            options += &format!("&at={at_ms}");
        }
        if let Some(tab) = self.upper {
            options += &format!("&view={}", name_of(tab));
        }
        if let Some(tab) = self.lower {
            options += &format!("&details={}", name_of(tab));
        }
        if let Some(speed) = self.speed {
            options += &format!("&speed={speed}");
        }
        if let Some(contrast) = &self.compare {
            options += &format!("&compare={contrast}");
        }
        if let Some(digest) = &self.digest {
            options += &format!("&digest={digest}");
        }
        options + &self.presentation.options()
    }
}

impl Presentation {
    /// Spells the presentation out as options, each of which starts with `&`.
    pub fn options(self) -> String {
        let mut options = String::new();
        match self.present {
            Some(Panel::View) => options += "&present",
            Some(panel) => options += &format!("&present={}", name_of(panel)),
            None => {}
        }
        if self.bare {
            options += "&bare";
        }
        if let Some(start) = self.start {
            options += &format!("&start={}", name_of(start));
        }
        if let Some(theme) = self.theme {
            options += &format!("&theme={}", name_of(theme));
        }
        options
    }
}

/// One `name=value` of a link, or a bare `name`.
#[derive(Clone, Copy)]
pub(super) struct LinkOption<'a> {
    name: &'a str,
    value: Option<&'a str>,
}

pub(super) fn split_options(options: &str) -> impl Iterator<Item = LinkOption<'_>> {
    let options = options.split('&').filter(|option| !option.is_empty());
    options.map(|option| match option.split_once('=') {
        Some((name, value)) => LinkOption {
            name,
            value: Some(value),
        },
        None => LinkOption {
            name: option,
            value: None,
        },
    })
}

impl LinkOption<'_> {
    pub(super) fn is_step(&self) -> bool {
        self.name == "step"
    }

    fn text(&self) -> &str {
        self.value.unwrap_or_default()
    }

    /// A link counts steps from 1, as people do, and a view from 0.
    fn step(&self) -> Result<u32> {
        match self.text().parse::<u32>() {
            Ok(number @ 1..) => Ok(number - 1),
            _ => Err(self.takes("a number from 1 up")),
        }
    }

    fn millis(&self) -> Result<u64> {
        self.text()
            .parse()
            .map_err(|_| self.takes("whole milliseconds"))
    }

    fn speed(&self) -> Result<f64> {
        match self.text().parse::<f64>() {
            Ok(speed) if speed.is_finite() && speed > 0.0 => Ok(speed),
            _ => Err(self.takes("a number above 0, such as 0.5")),
        }
    }

    fn contrast(&self) -> Result<Contrast> {
        Contrast::parse(self.text())
            .ok_or_else(|| self.takes("KEY:VALUE, choice.N:M or undisturbed"))
    }

    fn digest(&self) -> Result<String> {
        let text = self.text();
        if text.len() != DIGEST_DIGITS || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(self.takes(&format!("{DIGEST_DIGITS} hexadecimal digits")));
        }
        Ok(text.to_ascii_lowercase())
    }

    /// Reads a variant of an enum by its serde name.
    fn variant<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(StrDeserializer::<value::Error>::new(self.text())).map_err(|error| {
            // Serde's message ends with the names that it would have accepted.
            let message = error.to_string();
            self.takes(message.rsplit("expected ").next().unwrap_or_default())
        })
    }

    /// Refuses the option's value, and says what the option takes.
    fn takes(&self, wanted: &str) -> Error {
        let name = self.name;
        Class::WeirInvalidLink.error(format!(
            "This link is cut off, or its option `{name}` is wrong: it takes {wanted}."
        ))
    }
}

/// The serde name of an enum's variant.
fn name_of(variant: impl Serialize) -> String {
    std::fmt::from_fn(|formatter| variant.serialize(formatter)).to_string()
}
