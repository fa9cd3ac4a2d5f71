//! The upper panel, in which a picture can be zoomed, dragged and fitted.
//!
//! The picture itself is never redrawn for this. The panel sets two CSS variables, and the
//! stylesheet scales and shifts whatever is inside.

use web_sys::Element;
use yew::prelude::*;

/// One press of a zoom button scales the picture by this factor.
const STEP: f64 = 1.4;
const SCALE_MAX: f64 = 8.0;
/// Turning the wheel by this many pixels is one step, and no single event counts for more.
const WHEEL_PIXELS_PER_STEP: f64 = 40.0;
/// The value of `PointerEvent::buttons` when only the main button is held.
const MAIN_BUTTON: u16 = 1;

/// A distance from the centre of the panel, in pixels.
#[derive(Clone, Copy, PartialEq)]
struct PanelOffset {
    x: f64,
    y: f64,
}

const CENTRE: PanelOffset = PanelOffset { x: 0.0, y: 0.0 };

/// The picture is fitted to the panel, scaled about its centre, and then shifted.
#[derive(Clone, Copy, PartialEq)]
struct Lens {
    scale: f64,
    shift: PanelOffset,
}

impl Lens {
    const FIT: Lens = Lens {
        scale: 1.0,
        shift: CENTRE,
    };

    /// Zooms so that whatever is at `pivot` stays there.
    fn zoomed(self, factor: f64, pivot: PanelOffset) -> Lens {
        let scale = (self.scale * factor).clamp(1.0, SCALE_MAX);
        let rescaled = |shift: f64, pivot: f64| pivot + (shift - pivot) * scale / self.scale;
        let shift = PanelOffset {
            x: rescaled(self.shift.x, pivot.x),
            y: rescaled(self.shift.y, pivot.y),
        };
        Lens { scale, shift }
    }

    /// Limits the shift, so that no edge of the picture comes inside the panel's.
    fn within(self, panel: &Element) -> Lens {
        let limited = |shift: f64, side: i32| {
            let slack = f64::from(side) * (self.scale - 1.0) / 2.0;
            shift.clamp(-slack, slack)
        };
        let shift = PanelOffset {
            x: limited(self.shift.x, panel.client_width()),
            y: limited(self.shift.y, panel.client_height()),
        };
        Lens { shift, ..self }
    }
}

/// Turns the user's gestures into changes of the lens.
#[derive(Clone)]
struct ZoomControl {
    panel: NodeRef,
    /// `None` until the user first zooms. A picture that would be too small to read scrolls until
    /// then, and is not fitted.
    chosen: UseStateHandle<Option<Lens>>,
    is_picture: bool,
}

impl ZoomControl {
    fn lens(&self) -> Lens {
        self.chosen.unwrap_or(Lens::FIT)
    }

    fn is_zoomed(&self) -> bool {
        self.is_picture && self.lens().scale > 1.0
    }

    fn set(&self, lens: Lens) {
        self.chosen
            .set(self.panel.cast().map(|panel| lens.within(&panel)));
    }

    /// Zooms about the pointer while Ctrl is held. A pinch on a trackpad comes as this event too.
    fn on_wheel(&self, event: &WheelEvent) {
        if !self.is_picture || !event.ctrl_key() {
            return;
        }
        let Some(panel) = self.panel.cast::<Element>() else {
            return;
        };
        event.prevent_default();
        let area = panel.get_bounding_client_rect();
        let pointer = PanelOffset {
            x: f64::from(event.client_x()) - area.x() - area.width() / 2.0,
            y: f64::from(event.client_y()) - area.y() - area.height() / 2.0,
        };
        let steps = (-event.delta_y() / WHEEL_PIXELS_PER_STEP).clamp(-1.0, 1.0);
        self.set(self.lens().zoomed(STEP.powf(steps), pointer));
    }

    fn on_pointer_move(&self, event: &PointerEvent) {
        if !self.is_zoomed() || event.buttons() != MAIN_BUTTON {
            return;
        }
        // Unless the panel captures the pointer, letting go is a click on whatever was grabbed. A
        // tremor of one pixel still is.
        let is_drag = event.movement_x().abs() + event.movement_y().abs() > 1;
        if is_drag && let Some(panel) = self.panel.cast::<Element>() {
            panel.set_pointer_capture(event.pointer_id()).ok();
        }
        let mut lens = self.lens();
        lens.shift.x += f64::from(event.movement_x());
        lens.shift.y += f64::from(event.movement_y());
        self.set(lens);
    }

    fn button(&self, label: &'static str, sign: &'static str, lens: Lens) -> Html {
        let control = self.clone();
        let onclick = move |_| control.set(lens);
        html! { <button aria-label={label} title={label} {onclick}>{sign}</button> }
    }
}

#[derive(Properties, PartialEq)]
pub struct ZoomPanelProps {
    /// Tables and editors are shown in the same panel, but cannot be zoomed.
    pub is_picture: bool,
    pub children: Html,
}

#[component]
pub fn ZoomPanel(props: &ZoomPanelProps) -> Html {
    let panel = use_node_ref();
    let chosen = use_state_eq(|| None::<Lens>);
    let is_fitted = props.is_picture && chosen.is_some();
    let control = ZoomControl {
        panel: panel.clone(),
        chosen,
        is_picture: props.is_picture,
    };

    let lens = control.lens();
    let class = classes!(
        "panel",
        is_fitted.then_some("fitted"),
        control.is_zoomed().then_some("zoomed")
    );
    let style = format!(
        "--zoom:{:.3};--shift:{:.0}px {:.0}px",
        lens.scale, lens.shift.x, lens.shift.y
    );
    let onwheel = {
        let control = control.clone();
        move |event| control.on_wheel(&event)
    };
    let onpointermove = {
        let control = control.clone();
        move |event| control.on_pointer_move(&event)
    };
    html! {
        <>
            <div ref={panel} {class} {style} role="tabpanel" tabindex="0" {onwheel} {onpointermove}>
                {props.children.clone()}
            </div>
            if props.is_picture {
                <div class="zoom">
                    {control.button("Zoom out", "−", lens.zoomed(1.0 / STEP, CENTRE))}
                    {control.button("Fit the picture", "Fit", Lens::FIT)}
                    {control.button("Zoom in", "+", lens.zoomed(STEP, CENTRE))}
                </div>
            }
        </>
    }
}
