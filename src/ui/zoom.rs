//! The upper panel, in which a picture can be zoomed, dragged and fitted.

use web_sys::Element;
use yew::prelude::*;

const STEP: f64 = 1.4;
const SCALE_MAX: f64 = 8.0;

/// The picture is fitted to the panel, scaled about its centre, and moved by so many pixels.
#[derive(Clone, Copy, PartialEq)]
struct Lens {
    scale: f64,
    shift: (f64, f64),
}

impl Lens {
    const FIT: Lens = Lens {
        scale: 1.0,
        shift: (0.0, 0.0),
    };

    /// What is at `pivot`, from the panel's centre, stays there.
    fn zoomed(self, factor: f64, pivot: (f64, f64)) -> Lens {
        let scale = (self.scale * factor).clamp(1.0, SCALE_MAX);
        let moved = |shift: f64, pivot: f64| pivot + (shift - pivot) * scale / self.scale;
        Lens {
            scale,
            shift: (moved(self.shift.0, pivot.0), moved(self.shift.1, pivot.1)),
        }
    }

    /// No edge of the picture comes inside the panel's.
    fn within(self, panel: &Element) -> Lens {
        let held = |shift: f64, side: i32| {
            let slack = f64::from(side) * (self.scale - 1.0) / 2.0;
            shift.clamp(-slack, slack)
        };
        Lens {
            shift: (
                held(self.shift.0, panel.client_width()),
                held(self.shift.1, panel.client_height()),
            ),
            ..self
        }
    }
}

#[derive(Properties, PartialEq)]
pub struct ZoomProps {
    pub is_picture: bool,
    pub children: Html,
}

#[component]
pub fn Panel(
    ZoomProps {
        is_picture,
        children,
    }: &ZoomProps,
) -> Html {
    // Without one, a picture that would be too small to read scrolls.
    let (panel, lens) = (use_node_ref(), use_state_eq(|| None::<Lens>));
    let (now, is_picture) = (lens.unwrap_or(Lens::FIT), *is_picture);
    let set = {
        let (panel, lens) = (panel.clone(), lens.clone());
        Callback::from(move |next: Lens| lens.set(panel.cast().map(|panel| next.within(&panel))))
    };
    let (wheeled, dragged, frame, held) = (set.clone(), set.clone(), panel.clone(), panel.clone());
    // A pinch on a trackpad comes as this too.
    let onwheel = move |event: WheelEvent| {
        if let Some(frame) = frame
            .cast::<Element>()
            .filter(|_| is_picture && event.ctrl_key())
            .map(|it| it.get_bounding_client_rect())
        {
            event.prevent_default();
            let pivot = (
                f64::from(event.client_x()) - frame.x() - frame.width() / 2.0,
                f64::from(event.client_y()) - frame.y() - frame.height() / 2.0,
            );
            wheeled.emit(now.zoomed(STEP.powf((-event.delta_y() / 40.0).clamp(-1.0, 1.0)), pivot));
        }
    };
    let onpointermove = move |event: PointerEvent| {
        if is_picture && now.scale > 1.0 && event.buttons() == 1 {
            // Or letting go would be a click on what was grabbed.
            if event.movement_x().abs() + event.movement_y().abs() > 1 {
                held.cast::<Element>()
                    .map(|panel| panel.set_pointer_capture(event.pointer_id()));
            }
            let shift = (
                now.shift.0 + f64::from(event.movement_x()),
                now.shift.1 + f64::from(event.movement_y()),
            );
            dragged.emit(Lens { shift, ..now });
        }
    };
    let button = |label: &'static str, sign: &'static str, next: Lens| {
        html! { <button aria-label={label} title={label} onclick={set.reform(move |_| next)}>{sign}</button> }
    };
    let style = format!(
        "--zoom:{:.3};--shift:{:.0}px {:.0}px",
        now.scale, now.shift.0, now.shift.1
    );
    let class = classes!(
        "panel",
        (is_picture && lens.is_some()).then_some("fitted"),
        (is_picture && now.scale > 1.0).then_some("zoomed")
    );
    html! {
        <>
            <div ref={panel} {class} {style} role="tabpanel" tabindex="0" {onwheel} {onpointermove}>{children.clone()}</div>
            if is_picture {
                <div class="zoom">
                    {button("Zoom out", "−", now.zoomed(1.0 / STEP, (0.0, 0.0)))}
                    {button("Fit the picture", "Fit", Lens::FIT)}
                    {button("Zoom in", "+", now.zoomed(STEP, (0.0, 0.0)))}
                </div>
            }
        </>
    }
}
