//! Keeps the docs true to the source: their links lead somewhere, the names that they cite exist,
//! and the logs that the tour quotes are what the command prints.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::printed_by_weir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let folders = [root().to_owned(), root().join("docs")];
    let files = folders
        .iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

/// What is wrong with a link to a file, if anything. `code` is the link's text, if that is code.
fn fault_of_link(page: &Path, target: &str, code: Option<&str>) -> Option<String> {
    let file = target.split('#').next().unwrap();
    if target.contains("://") || file.is_empty() {
        return None;
    }
    let path = page.parent().unwrap().join(file);
    if !path.exists() {
        return Some(format!("{file} does not exist"));
    }

    // A link such as [`take_turn`](…/mailbox_processor.rs) says where something is defined.
    let name = code.filter(|code| file.ends_with(".rs") && !code.contains(['/', '.']))?;
    let source = fs::read_to_string(path).unwrap();
    let words: Vec<&str> = source
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    let is_defined = words.windows(2).any(|pair| {
        ["fn", "struct", "enum", "trait", "const"].contains(&pair[0]) && pair[1] == name
    });
    (!is_defined).then(|| format!("{file} does not define `{name}`"))
}

#[test]
fn every_link_leads_to_what_it_names() {
    let mut faults = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let events: Vec<Event> = Parser::new(&text).collect();
        for pair in events.windows(2) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = &pair[0]
            else {
                continue;
            };
            let code = match &pair[1] {
                Event::Code(code) => Some(code.as_ref()),
                _ => None,
            };
            if let Some(fault) = fault_of_link(&page, dest_url, code) {
                faults.push(format!("{}: {fault}", page.display()));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

/// A `console` block is a command, and then some of its lines. An ellipsis cuts a line short.
#[test]
fn the_tour_quotes_logs_as_they_are_printed() {
    let text = fs::read_to_string(root().join("docs/tour.md")).unwrap();
    let events: Vec<Event> = Parser::new(&text).collect();
    let mut quotes = 0;
    for pair in events.windows(2) {
        let [
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))),
            Event::Text(block),
        ] = pair
        else {
            continue;
        };
        if language.as_ref() != "console" {
            continue;
        }
        let (command, lines) = block.split_once('\n').unwrap();
        let arguments: Vec<&str> = command
            .strip_prefix("$ weir ")
            .unwrap()
            .split(' ')
            .collect();
        let printed = printed_by_weir(&arguments);
        for line in lines.lines() {
            let quote = line.trim_end_matches([' ', '…']);
            assert!(
                printed.contains(quote),
                "`{command}` does not print: {quote}"
            );
            quotes += 1;
        }
    }
    assert!(quotes > 0, "the tour has no console block");
}
