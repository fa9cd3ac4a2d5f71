//! Keeps a `select` element on the option that the model has.

use web_sys::HtmlSelectElement;
use yew::prelude::*;

/// The `selected` attribute is not enough: a browser ignores it once the choice has changed.
#[hook]
pub fn use_choice(value: String) -> NodeRef {
    let select = use_node_ref();
    use_effect_with((select.clone(), value), |(select, value)| {
        select
            .cast::<HtmlSelectElement>()
            .into_iter()
            .for_each(|select| select.set_value(value));
    });
    select
}

#[derive(Properties, PartialEq)]
pub struct SelectProps {
    pub label: AttrValue,
    pub options: Vec<String>,
    pub chosen: usize,
    pub onchange: Callback<usize>,
}

/// One whose options are known by their positions.
#[component]
pub fn Select(
    SelectProps {
        label,
        options,
        chosen,
        onchange,
    }: &SelectProps,
) -> Html {
    let select = use_choice(chosen.to_string());
    let onchange = onchange.reform(|event: Event| {
        event
            .target_unchecked_into::<HtmlSelectElement>()
            .selected_index()
            .max(0) as usize
    });
    let option = |(position, words): (usize, &String)| html! { <option value={position.to_string()}>{words}</option> };
    html! { <select ref={select} aria-label={label} {onchange}>{for options.iter().enumerate().map(option)}</select> }
}
