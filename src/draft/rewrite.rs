//! Making a scenario file say something else, while its comments and its layout stay.
//!
//! The scenario that the file describes and the one that it should describe are both printed
//! afresh. Wherever the two prints differ, that one value is replaced in the user's own document,
//! which `toml_edit` otherwise leaves untouched.

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::scenario::Scenario;

pub fn as_toml(scenario: &Scenario) -> String {
    toml::to_string(scenario)
        .unwrap_or_else(|error| format!("# This cannot be written as TOML: {error}\n"))
}

/// Returns `text`, changed as little as possible so that it describes `wanted`.
pub fn rewritten(text: &str, wanted: &Scenario) -> String {
    let described = Scenario::from_toml(text).ok();
    if described.as_ref() == Some(wanted) {
        return text.to_owned();
    }
    let new_text = match described.and_then(|described| patched(text, &described, wanted)) {
        Some(patched) if Scenario::from_toml(&patched).as_ref() == Ok(wanted) => patched,
        // TOML allows layouts, such as two interleaved lists of tables, into which an entry cannot
        // be put at will. Such a file loses its layout, but not its comments.
        _ => as_toml(wanted),
    };
    with_every_comment_of(text, new_text)
}

/// Patches `text`, which describes `old`, wherever `new` differs from `old`.
fn patched(text: &str, old: &Scenario, new: &Scenario) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let old: DocumentMut = as_toml(old).parse().ok()?;
    let new: DocumentMut = as_toml(new).parse().ok()?;
    patch_table(
        document.as_table_mut(),
        old.as_table(),
        new.as_table(),
        TableDepth::Document,
    );
    Some(document.to_string())
}

/// A new table gets a `[header]` at the top of the document, and is written on one line anywhere
/// deeper.
#[derive(Clone, Copy, PartialEq)]
enum TableDepth {
    Document,
    Nested,
}

/// `target` is a table of the user's document, and `old` and `new` are that table in the two
/// prints.
fn patch_table(
    target: &mut dyn TableLike,
    old: &dyn TableLike,
    new: &dyn TableLike,
    depth: TableDepth,
) {
    for (key, _) in old.iter().filter(|(key, _)| !new.contains_key(key)) {
        remove(target, key);
    }
    for (key, new) in new.iter() {
        let old = old.get(key);
        if old.is_some_and(|old| is_same(old, new)) {
            continue;
        }
        if let Some(item) = find(target, key) {
            patch_item(item, old, new);
            continue;
        }
        let item = match depth {
            TableDepth::Document => with_headers(new),
            TableDepth::Nested => Item::Value(on_one_line(new)),
        };
        target.insert(key, item);
    }
}

/// `old` is `None` if the file spells out a default, such as an empty table, which a print leaves
/// out.
fn patch_item(target: &mut Item, old: Option<&Item>, new: &Item) {
    if let (Some(target), Some(new)) = (target.as_table_like_mut(), new.as_table_like()) {
        let empty = Table::new();
        let old = old.and_then(Item::as_table_like).unwrap_or(&empty);
        patch_table(target, old, new, TableDepth::Nested);
    } else if let Some(new) = new.as_array_of_tables() {
        let old: Vec<&Table> = match old {
            Some(Item::ArrayOfTables(old)) => old.iter().collect(),
            _ => Vec::new(),
        };
        let new: Vec<&Table> = new.iter().collect();
        match target {
            Item::ArrayOfTables(target) => patch_list(target, &old, &new),
            Item::Value(Value::Array(target)) => patch_list(target, &old, &new),
            _ => {}
        }
    } else if let Some(target) = target.as_value_mut() {
        // The comment at the end of the line belongs to the value.
        let comments = target.decor().clone();
        *target = on_one_line(new);
        *target.decor_mut() = comments;
    }
}

/// Patches a list of actions or steps. Entries that are the same at either end are left alone.
fn patch_list(target: &mut impl TableList, old: &[&Table], new: &[&Table]) {
    let start = count_same(old.iter(), new.iter());
    let at_end = count_same(old[start..].iter().rev(), new[start..].iter().rev());
    let old = &old[start..old.len() - at_end];
    let new = &new[start..new.len() - at_end];

    // A step with another title is another step, so a new one does not take over the layout of its
    // neighbour.
    let title = |table: &Table| table.get("title").and_then(Item::as_str).map(str::to_owned);
    let mut unmatched = old.iter().peekable();
    for (position, new_entry) in (start..).zip(new) {
        if let Some(old_entry) = unmatched.next_if(|old_entry| title(old_entry) == title(new_entry))
            && let Some(own_entry) = target.table_at(position)
        {
            patch_table(own_entry, *old_entry, *new_entry, TableDepth::Nested);
        } else {
            target.insert_table(position, new_entry);
        }
    }
    // The old entries that found no match have been pushed along behind the new ones.
    for _ in unmatched {
        target.remove_table(start + new.len());
    }
}

/// Counts the entries that are the same in two lists, up to the first that differs.
fn count_same<'t>(
    old: impl Iterator<Item = &'t &'t Table>,
    new: impl Iterator<Item = &'t &'t Table>,
) -> usize {
    let as_item = |table: &Table| Item::Table(table.clone());
    old.zip(new)
        .take_while(|(old, new)| is_same(&as_item(old), &as_item(new)))
        .count()
}

/// A list of tables is written either with a `[[header]]` for each, or as `[{ ... }, { ... }]`.
trait TableList {
    fn table_at(&mut self, position: usize) -> Option<&mut dyn TableLike>;
    fn insert_table(&mut self, position: usize, table: &Table);
    fn remove_table(&mut self, position: usize);
}

impl TableList for ArrayOfTables {
    fn table_at(&mut self, position: usize) -> Option<&mut dyn TableLike> {
        Some(self.get_mut(position)?)
    }

    fn insert_table(&mut self, position: usize, table: &Table) {
        let mut tables: Vec<Table> = std::mem::take(self).into_iter().collect();
        tables.insert(position, with_header(table));
        *self = tables.into_iter().collect();
    }

    fn remove_table(&mut self, position: usize) {
        self.remove(position);
    }
}

impl TableList for Array {
    fn table_at(&mut self, position: usize) -> Option<&mut dyn TableLike> {
        Some(self.get_mut(position)?.as_inline_table_mut()?)
    }

    fn insert_table(&mut self, position: usize, table: &Table) {
        self.insert(position, on_one_line(&Item::Table(table.clone())));
    }

    fn remove_table(&mut self, position: usize) {
        self.remove(position);
    }
}

/// Finds a key also where it was written without quotes, as in `parallelism.default = 2`, which
/// TOML nests.
fn find<'t>(table: &'t mut dyn TableLike, key: &str) -> Option<&'t mut Item> {
    match nesting(table, key) {
        Some((outer, inner)) => find(table.get_mut(outer)?.as_table_like_mut()?, inner),
        None => table.get_mut(key),
    }
}

fn remove(table: &mut dyn TableLike, key: &str) -> Option<Item> {
    match nesting(table, key) {
        Some((outer, inner)) => remove(table.get_mut(outer)?.as_table_like_mut()?, inner),
        None => table.remove(key),
    }
}

/// The name of the nested table that holds a dotted key, and the rest of the key.
fn nesting<'k>(table: &dyn TableLike, key: &'k str) -> Option<(&'k str, &'k str)> {
    let mut splits = key
        .match_indices('.')
        .map(|(dot, _)| (&key[..dot], &key[dot + 1..]));
    splits.find(|(outer, inner)| {
        let nested = table.get(outer).and_then(Item::as_table_like);
        nested.is_some_and(|nested| nested.contains_key(inner) || nesting(nested, inner).is_some())
    })
}

/// Whether two items have the same value, whatever their layout.
fn is_same(one: &Item, other: &Item) -> bool {
    on_one_line(one).to_string() == on_one_line(other).to_string()
}

fn on_one_line(item: &Item) -> Value {
    let mut value = item
        .clone()
        .into_value()
        .expect("a printed item has a value");
    value.decor_mut().clear();
    value
}

fn with_headers(item: &Item) -> Item {
    match item {
        Item::Table(table) => Item::Table(with_header(table)),
        Item::ArrayOfTables(tables) => {
            Item::ArrayOfTables(tables.iter().map(with_header).collect())
        }
        _ => Item::Value(on_one_line(item)),
    }
}

/// A copy that has forgotten where it stood in the print, and so follows the table before it.
fn with_header(table: &Table) -> Table {
    table
        .iter()
        .map(|(key, item)| (key, on_one_line(item)))
        .collect()
}

/// A comment goes when the entry under it is removed. It is the user's text, so it moves to the end
/// of the file.
fn with_every_comment_of(original: &str, mut text: String) -> String {
    let mut lost = comments(original);
    for kept in comments(&text) {
        if let Some(position) = lost.iter().position(|comment| *comment == kept) {
            lost.remove(position);
        }
    }
    if !lost.is_empty() {
        text = format!("{}\n\n{}\n", text.trim_end(), lost.join("\n"));
    }
    text
}

fn comments(text: &str) -> Vec<&str> {
    let tokens = Source::new(text)
        .lex()
        .filter(|token| token.kind() == TokenKind::Comment);
    tokens
        .map(|token| &text[token.span().start()..token.span().end()])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Action, LessonStep, lessons};

    const TYPED: &str = r#"# My lesson
version = 1
mode = 'stream'   # Flink
sql = "SELECT 1"  # For now

[settings]
# Enough to see a shuffle.
parallelism.default = 2 # Or 3
"weir.sink.kind" = "plain"

# The opening
[[steps]]
title = "a"
text = ""

# The ending
[[steps]]
title = "c"
text = ""
actions = [{ do = "crash", at_ms = 5 }]
"#;

    fn edited(edit: impl FnOnce(&mut Scenario)) -> String {
        let mut scenario = Scenario::from_toml(TYPED).unwrap();
        edit(&mut scenario);
        let text = rewritten(TYPED, &scenario);
        assert_eq!(Scenario::from_toml(&text).unwrap(), scenario);
        text
    }

    #[test]
    fn only_the_changed_value_changes() {
        let text = edited(|scenario| {
            scenario
                .settings
                .insert("parallelism.default".into(), "4".into());
        });
        assert_eq!(text, TYPED.replace("= 2 #", "= \"4\" #"));

        let text = edited(|scenario| scenario.sql.push(' '));
        assert_eq!(text, TYPED.replace("SELECT 1", "SELECT 1 "));

        let text = edited(|scenario| {
            scenario.steps[1]
                .actions
                .push(Action::Checkpoint { at_ms: 9 })
        });
        assert_eq!(
            text,
            TYPED.replace("5 }]", "5 }, { do = \"checkpoint\", at_ms = 9 }]")
        );
    }

    #[test]
    fn a_new_step_goes_between_its_neighbours_and_leaves_their_comments_with_them() {
        let added = LessonStep {
            title: "b".into(),
            settings: [("a.b".to_owned(), "1".to_owned())].into(),
            ..LessonStep::default()
        };
        let text = edited(|scenario| scenario.steps.insert(1, added));
        let step =
            "[[steps]]\ntitle = \"b\"\ntext = \"\"\nsettings = { \"a.b\" = \"1\" }\n\n# The ending";
        assert_eq!(text, TYPED.replace("# The ending", step));
    }

    #[test]
    fn the_comments_of_a_removed_entry_move_to_the_end() {
        let text = edited(|scenario| {
            scenario.settings.remove("parallelism.default");
        });
        assert!(
            text.ends_with("\n\n# Enough to see a shuffle.\n# Or 3\n"),
            "{text}"
        );
    }

    #[test]
    fn every_lesson_can_be_patched_in_place() {
        for (id, lesson) in lessons::all() {
            let reprinted = Scenario::from_toml(&as_toml(&lesson)).unwrap();
            assert_eq!(reprinted, lesson, "{id}");

            let mut changed = lesson.clone();
            changed.seed += 1;
            changed.source_mut().push_str(" -- \"\"\" ''' \\");
            changed.settings.insert("a.b".into(), "c".into());
            changed.files.insert("new.csv".into(), "1\n2\n".into());
            changed.actions.push(Action::crash(1, None));
            changed.steps.insert(1, LessonStep::default());
            for step in &mut changed.steps {
                step.settings.clear();
                step.actions.push(Action::crash(2, None));
            }
            let text = patched(lessons::text_of(&lesson).unwrap(), &lesson, &changed).unwrap();
            assert_eq!(Scenario::from_toml(&text).unwrap(), changed, "{id}");
        }
    }
}
