//! Connected components and spanners.

use super::*;

/// Edges from `k` to `v`, among so many vertices. Some have a NULL end, and some are loops or
/// repeats.
fn graphs() -> Vec<(Trial, Vec<Cells>)> {
    let graph = |mut trial: Trial| {
        let vertices = trial.dice.pick(&[9, 20, 45]);
        for row in &mut trial.a {
            (row.k, row.v) = (
                trial.dice.cell(vertices).unwrap_or(NULL),
                trial.dice.below(vertices) as i64,
            );
        }
        let edges = each(&trial.a, &|row| {
            vec![vec![row.k, row.v]; usize::from(row.k != NULL)]
        });
        (trial, edges)
    };
    trials(12).into_iter().map(graph).collect()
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
        let reach: BTreeMap<i64, (i64, i64)> = edges
            .concat()
            .into_iter()
            .map(|vertex| (vertex, hops(&edges, vertex).pop_first().unwrap()))
            .collect();
        let want: Vec<Cells> = reach
            .iter()
            .map(|(&vertex, least)| vec![vertex, least.0])
            .collect();
        for boxes in [
            "COMPONENTS (k, v)",
            "KEY BY id % 3 AS part -> COMPONENTS (k, v)",
            "KEY BY id % 3 AS part -> COMPONENTS (v, k) MERGE EVERY INTERVAL '1' SECOND",
        ] {
            trial.check(&format!("x = a -> {boxes}"), want.clone());
        }
        let rounds = measures(
            &trial.check("x = a -> COMPONENTS (k, v) BY ITERATION", want),
            "round",
            &["changed"],
        );
        let changing = rounds.iter().filter(|round| round[0] > 0).count() as i64;
        assert_eq!(Some(changing), reach.values().map(|least| least.1).max());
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

        let parts = grouped(&trial.a, &|row| vec![row.id % 3]).into_values();
        let local = |rows: Vec<Row>| {
            spanner(
                &each(&rows, &|r| vec![vec![r.k, r.v]; usize::from(r.k != NULL)]),
                stretch,
            )
        };
        let mut union = sorted(undirected(parts.flat_map(local).collect()));
        union.dedup();
        let script = format!("x = a -> KEY BY id % 3 AS part -> SPANNER (k, v) STRETCH {stretch}");
        trial.compare(&script, undirected(result(&trial.run(&script))), union);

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
