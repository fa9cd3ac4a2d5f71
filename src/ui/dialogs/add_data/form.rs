//! What the user has said in the Add data dialog.
//!
//! Anything that the user has not said is left unset, and is inferred from the data.

use std::ops::Deref;

use yew::prelude::*;

use crate::formats::import::{Choices, ImportChoice};
use crate::ui::browser::upload::Upload;

#[derive(Clone, Default, PartialEq)]
pub struct ImportForm {
    pub table_name: Option<String>,
    /// A position in the menu of destinations.
    pub destination: Option<usize>,
    /// A position in the menu of encodings.
    pub encoding: usize,
    /// The corrections to what has been inferred.
    pub choices: Choices,
    /// Whether all this was said about pasted text.
    is_about_pasted_text: bool,
}

impl ImportForm {
    /// Forgets what does not hold for new data.
    pub fn adapt_to(&mut self, upload: Option<&Upload>) {
        let is_pasted = upload.is_some_and(Upload::is_pasted);
        if is_pasted && self.is_about_pasted_text {
            // An edit of pasted text may move its rows and columns, but keeps its conventions.
            self.choices.forget_cells();
        } else {
            *self = ImportForm {
                destination: self.destination,
                is_about_pasted_text: is_pasted,
                ..ImportForm::default()
            };
        }
    }
}

/// The form as Yew holds it, which redraws the dialog after each change.
#[derive(Clone)]
pub struct ImportFormHandle(UseStateHandle<ImportForm>);

impl ImportFormHandle {
    pub fn new(state: UseStateHandle<ImportForm>) -> ImportFormHandle {
        ImportFormHandle(state)
    }

    pub fn update(&self, edit: impl FnOnce(&mut ImportForm)) {
        let mut form = (*self.0).clone();
        edit(&mut form);
        self.0.set(form);
    }

    /// A listener that edits the form.
    pub fn callback<E>(&self, edit: impl Fn(&mut ImportForm, E) + 'static) -> Callback<E> {
        let handle = self.clone();
        Callback::from(move |event| handle.update(|form| edit(form, event)))
    }

    /// A listener that makes one correction.
    pub fn correcting<E>(&self, correction: impl Fn(E) -> ImportChoice + 'static) -> Callback<E> {
        self.callback(move |form, event| form.choices.apply(correction(event)))
    }
}

impl Deref for ImportFormHandle {
    type Target = ImportForm;

    fn deref(&self) -> &ImportForm {
        &self.0
    }
}
