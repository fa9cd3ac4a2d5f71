//! The conditions that every row of a plan is known to meet, and what follows from them.

use super::{Aggregate, JoinKind, Node, Plan, Side, in_terms_of};
use crate::data::Value;
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named};

/// Equalities multiply the facts, so past this many no more are derived.
const FACTS_MAX: usize = 100;

impl Comparison {
    /// The comparison that says the same with its sides swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::LessOrEqual => Comparison::GreaterOrEqual,
            Comparison::Greater => Comparison::Less,
            Comparison::GreaterOrEqual => Comparison::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

impl Expr {
    /// The columns that cannot be NULL in a row for which this condition is true.
    pub fn columns_proved_present(&self) -> Vec<Attribute> {
        fn carried(expr: &Expr) -> Vec<Attribute> {
            match &expr.op {
                ExprOp::Column(column) => vec![column.clone()],
                // These do pass a NULL on, but Spark does not count on it.
                ExprOp::Function(function)
                    if matches!(function.name, "concat" | "round" | "bround") =>
                {
                    Vec::new()
                }
                _ if expr.passes_null_on() => expr.args.iter().flat_map(carried).collect(),
                _ => Vec::new(),
            }
        }
        match self.op {
            ExprOp::And => self
                .args
                .iter()
                .flat_map(Expr::columns_proved_present)
                .collect(),
            ExprOp::IsNotNull => carried(&self.args[0]),
            _ => carried(self),
        }
    }

    /// Reads `column < 5`, and also `5 > column`, as that column, `<` and 5.
    pub fn as_test_of_column(&self) -> Option<(&Attribute, Comparison, &Value)> {
        let (ExprOp::Compare(comparison), [a, b]) = (&self.op, self.args.as_slice()) else {
            return None;
        };
        let forwards = || Some((a.as_column()?, *comparison, b.as_literal()?));
        forwards().or_else(|| Some((b.as_column()?, comparison.mirrored(), a.as_literal()?)))
    }

    /// Whether it is among `facts`, either way round.
    pub fn is_among(&self, facts: &[Expr]) -> bool {
        facts.iter().any(|fact| match (&self.op, &fact.op) {
            (ExprOp::Compare(mine), ExprOp::Compare(its)) if self.args[0] != fact.args[0] => {
                *mine == its.mirrored() && self.args.iter().eq(fact.args.iter().rev())
            }
            _ => self == fact,
        })
    }
}

/// The facts and what follows from them: that some columns are not NULL, and that what holds for
/// one column holds for its equal.
pub fn closure(given: &[Expr]) -> Vec<Expr> {
    let given: Vec<&Expr> = given
        .iter()
        .filter(|fact| !fact.has_part_that_needs_join())
        .collect();
    let mut derived: Vec<Expr> = given.iter().copied().cloned().collect();
    for equality in given
        .iter()
        .filter(|fact| fact.op == ExprOp::Compare(Comparison::Equal) && given.len() <= FACTS_MAX)
    {
        for (from, to) in
            [(0, 1), (1, 0)].map(|(from, to)| (&equality.args[from], &equality.args[to]))
        {
            let is_simple = to.as_column().is_some()
                || (matches!(to.op, ExprOp::Cast(_)) && to.args[0].as_column().is_some());
            // Equal doubles can still be told apart, as 0.0 and -0.0.
            let Some(column) = from
                .as_column()
                .filter(|it| is_simple && !it.data_type.is_floating())
            else {
                continue;
            };
            let swap = [Named {
                expr: to.clone(),
                column: column.clone(),
            }];
            let others = given.iter().filter(|fact| {
                fact.op != ExprOp::IsNotNull && !equality.is_among(std::slice::from_ref(fact))
            });
            derived.extend(others.map(|fact| Expr {
                span: None,
                ..fact.inline(&swap)
            }));
        }
    }
    let not_null = |column: Attribute| Expr::predicate(ExprOp::IsNotNull, vec![column.expr()]);
    let present: Vec<Expr> = derived
        .iter()
        .flat_map(Expr::columns_proved_present)
        .map(not_null)
        .collect();
    let mut facts = Vec::new();
    for fact in derived.into_iter().chain(present) {
        facts.extend((!fact.is_among(&facts)).then_some(fact));
    }
    facts
}

impl Plan {
    /// Conditions on the output columns that every row is known to meet.
    pub fn constraints(&self) -> Vec<Expr> {
        let mut known = match &self.node {
            Node::Filter(condition) => {
                closure(&[self.input().constraints(), condition.conjuncts()].concat())
            }
            Node::Project(items) | Node::Aggregate(Aggregate { results: items, .. }) => {
                // A fact about a computed column also holds for that computation over the columns
                // that are passed on.
                let passed: Vec<Named> = items
                    .iter()
                    .filter(|item| item.expr.as_column().is_some())
                    .cloned()
                    .collect();
                let (below, mut known) = (self.input().constraints(), Vec::new());
                for fact in [items, &passed]
                    .into_iter()
                    .flat_map(|by| below.iter().map(|it| in_terms_of(it, by)))
                {
                    known.extend((!fact.is_among(&known)).then_some(fact));
                }
                known
            }
            Node::Join(join) => {
                let unpadded = Side::BOTH
                    .into_iter()
                    .filter(|side| !join.kind.keeps_unmatched(side.other()));
                let mut known: Vec<Expr> = unpadded
                    .flat_map(|side| self.inputs[side.index()].constraints())
                    .collect();
                let all_match = join.kind.is_inner() || join.kind == JoinKind::LeftSemi;
                known.extend(
                    join.condition
                        .iter()
                        .filter(|_| all_match)
                        .flat_map(Expr::conjuncts),
                );
                closure(&known)
            }
            Node::Union => {
                let of_input = |input: &std::rc::Rc<Plan>| -> Vec<Expr> {
                    let pairs = input.output.iter().zip(&self.output);
                    let renaming: Vec<Named> = pairs
                        .map(|(own, shared)| Named {
                            expr: shared.expr(),
                            column: own.clone(),
                        })
                        .collect();
                    input
                        .constraints()
                        .iter()
                        .map(|constraint| constraint.inline(&renaming))
                        .collect()
                };
                let shared = |a: Vec<Expr>, b: Vec<Expr>| {
                    a.into_iter().filter(|fact| fact.is_among(&b)).collect()
                };
                self.inputs
                    .iter()
                    .map(of_input)
                    .reduce(shared)
                    .unwrap_or_default()
            }
            Node::Expand(_) | Node::Recognize(_) => Vec::new(),
            _ => self
                .inputs
                .first()
                .map(|input| input.constraints())
                .unwrap_or_default(),
        };
        known.retain(|constraint| {
            !constraint.reads_only(&[]) && constraint.reads_only(&self.output)
        });
        known
    }
}
