//! Proves that connected components and spanners are right on random graphs.
//!
//! Both models rest on one breadth-first search. A spanner of stretch `t` is a subgraph in which
//! the two ends of every original edge are at most `t` hops apart.

use super::*;

/// Trials whose rows are edges from `k` to `v`, each with its list of edges. Some edges are loops
/// or repeats.
fn graphs() -> Vec<(Trial, Vec<Cells>)> {
    let mut graphs = Vec::new();
    for mut trial in trials(12) {
        let vertices = trial.dice.pick(&[9, 20, 45]);
        for row in &mut trial.a {
            row.k = trial.dice.cell(vertices).unwrap_or(NULL);
            row.v = trial.dice.below(vertices) as i64;
        }
        let edges = edges_of(&trial.a);
        graphs.push((trial, edges));
    }
    graphs
}

/// A row with a NULL end is no edge.
fn edges_of(rows: &[Row]) -> Vec<Cells> {
    rows.iter()
        .filter(|row| row.k != NULL)
        .map(|row| vec![row.k, row.v])
        .collect()
}

/// The hops to each vertex that can be reached.
fn hops(edges: &[Cells], from: i64) -> BTreeMap<i64, i64> {
    let mut hops = BTreeMap::from([(from, 0)]);
    for far in 0..edges.len() as i64 {
        for (near, next) in edges
            .iter()
            .flat_map(|edge| [(edge[0], edge[1]), (edge[1], edge[0])])
        {
            if hops.get(&near) == Some(&far) {
                hops.entry(next).or_insert(far + 1);
            }
        }
    }
    hops
}

fn is_spanned(edge: &Cells, kept: &[Cells], stretch: i64) -> bool {
    hops(kept, edge[0])
        .get(&edge[1])
        .is_some_and(|&hops| hops <= stretch)
}

/// The greedy spanner: an edge is kept unless the edges kept so far already span it.
fn spanner(edges: &[Cells], stretch: i64) -> Vec<Cells> {
    let mut kept = Vec::new();
    for edge in edges {
        if !is_spanned(edge, &kept, stretch) {
            kept.push(edge.clone());
        }
    }
    kept
}

#[test]
fn a_component_is_named_after_its_least_vertex() {
    for (trial, edges) in graphs() {
        // Each vertex, with the least vertex that it reaches and the hops to get there.
        let reach: BTreeMap<i64, (i64, i64)> = edges
            .concat()
            .into_iter()
            .map(|vertex| (vertex, hops(&edges, vertex).pop_first().unwrap()))
            .collect();
        let want: Vec<Cells> = reach
            .iter()
            .map(|(&vertex, &(least, _))| vec![vertex, least])
            .collect();
        for operators in [
            "COMPONENTS (k, v)",
            "KEY BY id % 3 AS part -> COMPONENTS (k, v)",
            "KEY BY id % 3 AS part -> COMPONENTS (v, k) MERGE EVERY INTERVAL '1' SECOND",
        ] {
            trial.check(&format!("x = a -> {operators}"), want.clone());
        }

        // A label travels one hop in each round.
        let rounds = measures(
            &trial.check("x = a -> COMPONENTS (k, v) BY ITERATION", want),
            "round",
            &["changed"],
        );
        let changing = rounds.iter().filter(|round| round[0] > 0).count() as i64;
        assert_eq!(Some(changing), reach.values().map(|&(_, hops)| hops).max());
    }
}

#[test]
fn a_spanner_keeps_the_edges_that_no_short_path_excuses() {
    let undirected = |edges: Vec<Cells>| edges.into_iter().map(sorted).collect::<Vec<_>>();
    for (trial, edges) in graphs() {
        let stretch = 1 + trial.seed as i64 % 4;
        let script = format!("x = a -> SPANNER (k, v) STRETCH {stretch}");
        trial.compare(
            &script,
            undirected(result(&trial.run(&script))),
            undirected(spanner(&edges, stretch)),
        );

        // With a key, each partition builds a spanner of its own, and the result is their union.
        let parts = grouped(&trial.a, &|row| vec![row.id % 3]).into_values();
        let local = |rows: Vec<Row>| spanner(&edges_of(&rows), stretch);
        let mut union = sorted(undirected(parts.flat_map(local).collect()));
        union.dedup();
        let script = format!("x = a -> KEY BY id % 3 AS part -> SPANNER (k, v) STRETCH {stretch}");
        trial.compare(&script, undirected(result(&trial.run(&script))), union);

        // Filtering the union again can stretch each of its edges once more.
        for (merge, bound) in [("", stretch), ("FILTER AGAIN", stretch * stretch)] {
            let kept =
                result(&trial.run(&format!("{script} MERGE EVERY INTERVAL '2' SECOND {merge}")));
            assert!(
                edges.iter().all(|edge| is_spanned(edge, &kept, bound)),
                "{script} {merge}"
            );
            assert!(
                merge.is_empty() || spanner(&kept, stretch) == kept,
                "{script} {merge}"
            );
        }
    }
}
