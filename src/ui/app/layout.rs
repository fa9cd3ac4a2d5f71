//! Assembling the page from its parts.
//!
//! The stylesheet places the parts, and hides some of them, by the classes of the outermost
//! element.

use yew::prelude::*;

use super::App;
use crate::base::error::Error;
use crate::host::player::Player;
use crate::scenario::link::{Panel, StartMode};
use crate::ui::dialogs::add_data::{AddData, OpenScenario};
use crate::ui::header::{CompareOptions, Gallery, TopBar, draft_list};
use crate::ui::message::PageMessage;
use crate::ui::view::{AddDataDialog, PageView};
use crate::ui::widgets::controls::link_button;
use crate::ui::{inspector, lesson, panels, transport};

impl App {
    pub(super) fn playground(&self, player: &Player) -> Html {
        let view = PageView {
            player,
            focus: &self.focus,
            subject: self.focus.selected.or_else(|| player.highlighted()),
            send: &self.send,
        };
        let notice = self.notice.as_deref().or(self.digest_check.warning());
        html! {
            <div class={self.page_classes(player)}>
                if self.focus.presentation.present.is_none() {
                    {self.header()}
                }
                {lesson::view(&view)}
                {panels::view(&view)}
                {inspector::view(&view)}
                {transport::view(&view)}
                if let Some(notice) = notice {
                    <p class="notice" role="alert">
                        {notice}
                        {link_button("Dismiss", view.on(PageMessage::DismissNotice))}
                    </p>
                }
            </div>
        }
    }

    /// The page for an address that cannot be opened.
    pub(super) fn refused_link(&self, error: &Error) -> Html {
        html! {
            <div class="page">
                {self.header()}
                <main class="refused" role="alert">
                    <h1>{"This link cannot be opened"}</h1>
                    <p>{&error.message}</p>
                    {draft_list::view(&self.stored_drafts, &self.send)}
                    <p>{"Meanwhile, there are the lessons:"}</p>
                    <Gallery />
                </main>
            </div>
        }
    }

    fn page_classes(&self, player: &Player) -> Classes {
        let presentation = self.focus.presentation;
        let presenting = presentation.present.map(|panel| match panel {
            Panel::View => "present",
            Panel::Details => "present details",
        });
        let is_in_deck = self.is_in_deck || presentation.start == Some(StartMode::Slide);
        classes!(
            "page",
            presenting,
            presentation.bare.then_some("bare"),
            player.comparison().is_some().then_some("comparing"),
            self.focus.selected.is_some().then_some("inspecting"),
            is_in_deck.then_some("in-deck"),
        )
    }

    /// The top bar, and the Add data dialog that it opens.
    fn header(&self) -> Html {
        let player = self.player.as_ref().ok();
        let scenario = player.map(Player::scenario);
        let topic = scenario
            .and_then(|scenario| scenario.topic.clone())
            .map(AttrValue::from);
        let title = scenario
            .and_then(|scenario| scenario.title.clone())
            .map(AttrValue::from);
        let loaded = player.and_then(|player| player.loaded.as_ref());
        let is_edited = player.is_some_and(|player| player.draft().is_edited());
        html! {
            <>
                <TopBar {topic} {title} has_scenario={scenario.is_some()}
                    compare_options={loaded.map(CompareOptions::of)}
                    theme={self.focus.presentation.theme}
                    safety={is_edited.then(|| self.tab.safety())}
                    drafts={self.stored_drafts.clone()}
                    shared_link={self.shared_link.clone()}
                    send={self.send.clone()} />
                if let AddDataDialog::Open(upload) = &self.focus.add_data {
                    <AddData upload={upload.clone()} open={player.and_then(OpenScenario::of)}
                        send={self.send.clone()} />
                }
            </>
        }
    }
}
