//! `select` elements that stay on the option that the model has.
//!
//! The `selected` attribute is not enough for that: a browser ignores it once the user has chosen.

use web_sys::HtmlSelectElement;
use yew::prelude::*;

/// Returns a reference to put on a `select`, which is then set to `value` whenever that changes.
#[hook]
pub fn use_selected_value(value: String) -> NodeRef {
    let select = use_node_ref();
    use_effect_with((select.clone(), value), |(select, value)| {
        if let Some(select) = select.cast::<HtmlSelectElement>() {
            select.set_value(value);
        }
    });
    select
}

#[derive(Properties, PartialEq)]
pub struct SelectMenuProps {
    pub label: AttrValue,
    pub options: Vec<String>,
    pub chosen: usize,
    pub onchange: Callback<usize>,
}

/// A `select` whose options are known by their positions.
#[component]
pub fn SelectMenu(props: &SelectMenuProps) -> Html {
    let select = use_selected_value(props.chosen.to_string());
    let onchange = props.onchange.reform(|event: Event| {
        let select: HtmlSelectElement = event.target_unchecked_into();
        select.selected_index().max(0) as usize
    });
    let option = |(position, label): (usize, &String)| {
        html! { <option value={position.to_string()}>{label}</option> }
    };
    html! {
        <select ref={select} aria-label={&props.label} {onchange}>
            {for props.options.iter().enumerate().map(option)}
        </select>
    }
}
