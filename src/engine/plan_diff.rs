//! Finds which nodes of a plan an optimizer rule has touched, so that the page can highlight them.
//!
//! Rules do not report this themselves. Instead the plans before and after are listed as lines, as
//! `EXPLAIN` prints them, and compared in the way that `diff` compares files: the lines that stay
//! are a longest common subsequence, and all the others have changed.

use crate::plan::outline::{Outline, OutlineKind};

/// The comparison fills a table with a cell for each pair of nodes. Beyond this many pairs,
/// everything between the first and the last difference counts as changed.
const PAIRS_MAX: usize = 250_000;

/// For `before` and then for `after`, says of each node whether it is new, gone or moved in the
/// other plan. The nodes are listed parents first.
pub fn changed_nodes(before: &Outline, after: &Outline) -> [Vec<bool>; 2] {
    let old = parents_first(before);
    let new = parents_first(after);

    // A rule usually changes little, so the common start and end are set aside first.
    let head = common_length(old.iter().zip(&new));
    let tail = common_length(old[head..].iter().rev().zip(new[head..].iter().rev()));
    let old_middle = head..old.len() - tail;
    let new_middle = head..new.len() - tail;
    let mut old_changed: Vec<bool> = (0..old.len())
        .map(|node| old_middle.contains(&node))
        .collect();
    let mut new_changed: Vec<bool> = (0..new.len())
        .map(|node| new_middle.contains(&node))
        .collect();

    if old_middle.len().saturating_mul(new_middle.len()) <= PAIRS_MAX {
        for (in_old, in_new) in common_subsequence(&old[old_middle], &new[new_middle]) {
            old_changed[head + in_old] = false;
            new_changed[head + in_new] = false;
        }
    }
    [old_changed, new_changed]
}

fn is_same_line(old: &Outline, new: &Outline) -> bool {
    old.name == new.name && old.detail == new.detail
}

fn common_length<'a>(pairs: impl Iterator<Item = (&'a &'a Outline, &'a &'a Outline)>) -> usize {
    pairs
        .take_while(|(old, new)| is_same_line(old, new))
        .count()
}

/// Finds the heaviest sequence of lines that both lists have, as pairs of positions.
fn common_subsequence(old: &[&Outline], new: &[&Outline]) -> Vec<(usize, usize)> {
    // `best[i][j]` is the weight that `old[i..]` and `new[j..]` have in common.
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            best[i][j] = best[i + 1][j].max(best[i][j + 1]);
            if is_same_line(old[i], new[j]) {
                best[i][j] = best[i][j].max(best[i + 1][j + 1] + weight(old[i]));
            }
        }
    }

    // A line is skipped whenever that loses no weight. If neither line can be, they are a pair.
    let mut pairs = Vec::new();
    let mut i = 0;
    let mut j = 0;
    while best[i][j] > 0 {
        if best[i][j] == best[i + 1][j] {
            i += 1;
        } else if best[i][j] == best[i][j + 1] {
            j += 1;
        } else {
            pairs.push((i, j));
            i += 1;
            j += 1;
        }
    }
    pairs
}

/// When two nodes swap places, either could be said to have moved. People say that a filter or a
/// limit is pushed down, so those weigh less, and the other node is the one that stays.
fn weight(node: &Outline) -> u32 {
    match node.kind {
        OutlineKind::FilterOrLimit => 1,
        _ => 2,
    }
}

fn parents_first(root: &Outline) -> Vec<&Outline> {
    let mut nodes = Vec::new();
    let mut stack = vec![root];
    while let Some(node) = stack.pop() {
        nodes.push(node);
        stack.extend(node.inputs.iter().rev());
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_that_moves_below_a_join_is_the_only_change() {
        let table = |name: &str| Outline::new("Range", name, Vec::new());
        let join = |right| Outline::new("Join", "Inner", vec![table("a"), right]);
        let filter = |input: Outline| {
            input
                .then("Filter", "x > 1".into())
                .of_kind(OutlineKind::FilterOrLimit)
        };
        let before = filter(join(table("b")));
        let after = join(filter(table("b")));
        assert_eq!(
            changed_nodes(&before, &after),
            [[true, false, false, false], [false, false, true, false]]
        );
        assert_eq!(changed_nodes(&before, &before), [[false; 4]; 2]);
    }
}
