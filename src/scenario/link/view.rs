//! Everything in a link besides the scenario, and the `&name=value` options that spell it out.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, value};
use serde::{Deserialize, Serialize};

use crate::base::error::{Class, Result, did_you_mean};
use crate::scenario::{Contrast, Covered, LowerTab, UpperTab, is_default};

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
    /// What the run gave for the link's author.
    #[serde(skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    /// What the step has covered. `None`, in a view with no moment, means that the step has not
    /// been entered yet.
    #[serde(skip_serializing_if = "is_default")]
    pub covered: Option<Covered>,
    /// How many of the scenario's last actions were done by hand, and so can be undone.
    #[serde(skip_serializing_if = "is_default")]
    pub actions_by_hand: u32,
    /// Never packed into the payload, so that the author of a slide can edit it.
    #[serde(skip)]
    pub staging: Staging,
}

/// How the page is laid out for an audience, and what sets it going.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Staging {
    /// The one panel that presentation mode shows.
    pub present: Option<Panel>,
    /// Whether presentation mode leaves out the words beside that panel.
    pub bare: bool,
    pub start: Option<StartMode>,
    /// In place of the system's.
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StartMode {
    /// As soon as it can be seen, even from a moment.
    Auto,
    /// When its slide is shown. Until then it is a still picture.
    Slide,
    Click,
    /// It is not even planned until it has been edited, since it stopped the engine last time.
    Edit,
}

impl LinkView {
    /// The view that a link's options describe on their own, as in `step=2&present`.
    pub fn from_options(options: &str) -> Result<LinkView> {
        let mut view = LinkView::default();
        split_options(options).try_for_each(|(name, value)| view.set(name, value))?;
        Ok(view)
    }

    /// Whether the link's scenario is at its step, and not as it was written.
    pub(super) fn is_at_step(&self) -> bool {
        self.covered.is_some() || self.at_ms.is_some()
    }

    pub(super) fn set(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        let text = value.unwrap_or_default();
        let wrong = |wanted: &str| {
            Class::WeirInvalidLink.error(format!(
                "This link is cut off, or its option `{name}` is wrong: {wanted}."
            ))
        };
        // Serde's message ends with the names that it would have taken.
        let unnamed = |error: value::Error| {
            wrong(&format!(
                "it takes {}",
                error
                    .to_string()
                    .rsplit("expected ")
                    .next()
                    .unwrap_or_default()
            ))
        };
        match name {
            "step" => {
                let step = text
                    .parse::<u32>()
                    .ok()
                    .and_then(|step| step.checked_sub(1));
                self.step = step.ok_or_else(|| wrong("it takes a number from 1 up"))?;
            }
            "at" => {
                self.at_ms = Some(
                    text.parse()
                        .map_err(|_| wrong("it takes whole milliseconds"))?,
                )
            }
            "view" => self.upper = Some(from_name(text).map_err(unnamed)?),
            "details" => self.lower = Some(from_name(text).map_err(unnamed)?),
            "speed" => {
                let speed = text
                    .parse()
                    .ok()
                    .filter(|speed: &f64| speed.is_finite() && *speed > 0.0);
                self.speed =
                    Some(speed.ok_or_else(|| wrong("it takes a number above 0, such as 0.5"))?);
            }
            "digest"
                if text.len() == DIGEST_DIGITS
                    && text.bytes().all(|digit| digit.is_ascii_hexdigit()) =>
            {
                self.digest = Some(text.to_ascii_lowercase())
            }
            "digest" => {
                return Err(wrong(&format!(
                    "it takes {DIGEST_DIGITS} hexadecimal digits"
                )));
            }
            "present" => {
                self.staging.present =
                    Some(value.map_or(Ok(Panel::View), from_name).map_err(unnamed)?)
            }
            "compare" => {
                self.compare = Some(
                    Contrast::parse(text)
                        .ok_or_else(|| wrong("it takes KEY:VALUE, choice.N:M or undisturbed"))?,
                )
            }
            "theme" => self.staging.theme = Some(from_name(text).map_err(unnamed)?),
            "bare" if value.is_none() => self.staging.bare = true,
            "bare" => return Err(wrong("it takes no value")),
            "start" => self.staging.start = Some(from_name(text).map_err(unnamed)?),
            _ => {
                let hint = did_you_mean(name, OPTIONS);
                let message = format!(
                    "This link is cut off, or from a newer release: there is no option `{name}`."
                );
                return Err(Class::WeirInvalidLink.error(message + &hint));
            }
        }
        Ok(())
    }

    /// All of it as options. People count steps from 1.
    pub fn options(&self) -> String {
        let options = [
            (self.step > 0).then(|| format!("&step={}", u64::from(self.step) + 1)),
            self.at_ms.map(|at_ms| format!("&at={at_ms}")),
            self.upper.map(|tab| format!("&view={}", name_of(tab))),
            self.lower.map(|tab| format!("&details={}", name_of(tab))),
            self.speed.map(|speed| format!("&speed={speed}")),
            self.compare
                .as_ref()
                .map(|contrast| format!("&compare={contrast}")),
            self.digest
                .as_ref()
                .map(|digest| format!("&digest={digest}")),
        ];
        options
            .into_iter()
            .flatten()
            .chain([self.staging.options()])
            .collect()
    }
}

impl Staging {
    pub fn options(self) -> String {
        let present = |panel| {
            if panel == Panel::View {
                "&present".into()
            } else {
                format!("&present={}", name_of(panel))
            }
        };
        let options = [
            self.present.map(present),
            self.bare.then(|| "&bare".into()),
            self.start.map(|start| format!("&start={}", name_of(start))),
            self.theme.map(|theme| format!("&theme={}", name_of(theme))),
        ];
        options.into_iter().flatten().collect()
    }
}

/// The name of each option, and its value if it has one.
pub(super) fn split_options(options: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let options = options.split('&').filter(|option| !option.is_empty());
    options.map(|option| {
        option
            .split_once('=')
            .map_or((option, None), |(name, value)| (name, Some(value)))
    })
}

fn from_name<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(StrDeserializer::new(name))
}

fn name_of(variant: impl Serialize) -> String {
    std::fmt::from_fn(|formatter| variant.serialize(formatter)).to_string()
}
