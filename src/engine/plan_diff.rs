//! Which nodes of a plan a rule has touched.

use crate::plan::outline::Outline;

/// Beyond this many pairs of nodes, all between the first and the last difference counts as
/// changed.
const PAIRS_MAX: usize = 250_000;

/// For each plan, whether each of its nodes, parents first, is new, gone or moved in the other.
///
/// The nodes that stay are the heaviest sequence that both plans have in common.
pub fn changed_nodes(before: &Outline, after: &Outline) -> [Vec<bool>; 2] {
    let (old, new) = (nodes(before), nodes(after));
    let is_same = |(a, b): &(&&Outline, &&Outline)| a.name == b.name && a.detail == b.detail;
    let head = old.iter().zip(&new).take_while(is_same).count();
    let tail = old[head..]
        .iter()
        .rev()
        .zip(new[head..].iter().rev())
        .take_while(is_same)
        .count();
    let mut changed = [old.len(), new.len()].map(|len| {
        (0..len)
            .map(|at| (head..len - tail).contains(&at))
            .collect::<Vec<_>>()
    });
    let (old, new) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    if old.len().saturating_mul(new.len()) > PAIRS_MAX {
        return changed;
    }

    // `best[i][j]` is the weight that `old[i..]` and `new[j..]` have in common.
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            let paired = if is_same(&(&old[i], &new[j])) {
                best[i + 1][j + 1] + weight(old[i])
            } else {
                0
            };
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut i, mut j) = (0, 0);
    while best[i][j] > 0 {
        if best[i][j] == best[i + 1][j] {
            i += 1;
        } else if best[i][j] == best[i][j + 1] {
            j += 1;
        } else {
            (changed[0][head + i], changed[1][head + j]) = (false, false);
            (i, j) = (i + 1, j + 1);
        }
    }
    changed
}

/// When a filter or a limit swaps places with another node, it is the one that is thought of as
/// moving.
fn weight(node: &Outline) -> u32 {
    if node.name == "Filter" || node.name.ends_with("Limit") {
        1
    } else {
        2
    }
}

fn nodes(outline: &Outline) -> Vec<&Outline> {
    let mut stack = vec![outline];
    std::iter::from_fn(|| {
        stack
            .pop()
            .inspect(|node| stack.extend(node.inputs.iter().rev()))
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_that_moves_below_a_join_is_the_only_change() {
        let table = |name: &str| Outline::new("Range", name, Vec::new());
        let join = |right| Outline::new("Join", "Inner", vec![table("a"), right]);
        let before = join(table("b")).then("Filter", "x > 1".into());
        let after = join(table("b").then("Filter", "x > 1".into()));
        assert_eq!(
            changed_nodes(&before, &after),
            [[true, false, false, false], [false, false, true, false]]
        );
        assert_eq!(changed_nodes(&before, &before), [[false; 4]; 2]);
    }
}
