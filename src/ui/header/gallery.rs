//! The list of lessons by topic, each with the question that it answers, and then a fresh start for
//! each kind of scenario.

use yew::prelude::*;

use crate::scenario::{lessons, link};

/// This has no properties, so the lessons are parsed only once.
#[component]
pub fn Gallery() -> Html {
    let starters = lessons::starters().map(|starter| {
        let about = "Start afresh, or paste a whole script.";
        entry(starter.link(), starter.title.as_deref(), about)
    });
    html! {
        <ul class="lessons">
            {for lesson_entries()}
            {heading("Playground")}
            {for starters}
        </ul>
    }
}

fn lesson_entries() -> Vec<Html> {
    let mut entries = Vec::new();
    let mut current_topic = None;
    for (id, lesson) in lessons::all() {
        if let Some(topic) = &lesson.topic
            && lesson.topic != current_topic
        {
            entries.push(heading(topic));
            current_topic = Some(topic.clone());
        }
        let question = lesson.steps.first().map_or("", |step| &step.title);
        entries.push(entry(
            link::to_lesson(id, 0),
            lesson.title.as_deref(),
            question,
        ));
    }
    entries
}

fn heading(topic: &str) -> Html {
    html! { <li><h2>{topic}</h2></li> }
}

fn entry(href: String, title: Option<&str>, about: &str) -> Html {
    html! {
        <li>
            <a {href}>
                <strong>{title.unwrap_or_default()}</strong>
                <span>{about}</span>
            </a>
        </li>
    }
}
