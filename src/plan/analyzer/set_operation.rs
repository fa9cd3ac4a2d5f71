//! UNION, INTERSECT and EXCEPT.

use std::rc::Rc;

use super::Analyzer;
use crate::base::error::{Class, Result, Span};
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named, typing};
use crate::plan::{Aggregate, Join, JoinKind, Node, Plan};
use crate::sql::ast::SetOperator;

fn number(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::BigInt)
}

fn compare(comparison: Comparison, a: Expr, b: Expr) -> Expr {
    Expr::predicate(ExprOp::Compare(comparison), vec![a, b])
}

impl Analyzer<'_> {
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        sides: [Rc<Plan>; 2],
        span: Span,
    ) -> Result<Rc<Plan>> {
        let union = self.union(sides, span)?;
        Ok(match (operator, all) {
            (SetOperator::Union, true) => union,
            (SetOperator::Union, false) => union.distinct(),
            (SetOperator::Intersect, false) => {
                matched(&union, JoinKind::LeftSemi).at(span).distinct()
            }
            (SetOperator::Except, false) => matched(&union, JoinKind::LeftAnti).at(span).distinct(),
            (SetOperator::Intersect, true) => {
                self.intersect_all(&union)?.at(span).keeping(&union.output)
            }
            (SetOperator::Except, true) => self.except_all(&union)?.at(span).keeping(&union.output),
        })
    }

    fn union(&mut self, sides: [Rc<Plan>; 2], span: Span) -> Result<Rc<Plan>> {
        let [left, right] = sides.each_ref().map(|side| &side.output);
        if left.len() != right.len() {
            let message = format!(
                "The two sides have {} and {} columns.",
                left.len(),
                right.len()
            );
            return Err(Class::NumColumnsMismatch.at(span, message));
        }
        let (mut first, mut second): (Vec<Named>, Vec<Named>) = Default::default();
        for (a, b) in left.iter().zip(right) {
            let shared =
                typing::common_type(self.dialect, a.data_type, b.data_type).ok_or_else(|| {
                    let [first, second] =
                        [a, b].map(|column| typing::a_type(self.dialect, column.data_type));
                    Class::IncompatibleColumnType.at(
                        span,
                        format!(
                            "`{}` is {first} on one side and {second} on the other.",
                            a.name
                        ),
                    )
                })?;
            for (items, own) in [(&mut first, a), (&mut second, b)] {
                let is_reusable =
                    own.data_type == shared && items.iter().all(|item| item.column != *own);
                items.push(if is_reusable {
                    Named::same(own)
                } else {
                    self.named(&own.name, own.expr().cast(shared))
                });
            }
        }
        let inputs = vec![
            sides[0].then(Node::Project(first)),
            sides[1].then(Node::Project(second)),
        ];
        // As in Spark the first side's columns are the union's, so that dropping the second changes
        // nothing above.
        let either = |(a, b): (&Attribute, &Attribute)| {
            let length = if self.dialect.is_spark() {
                a.length
            } else {
                a.length.or(b.length)
            };
            Attribute {
                length,
                ..a.clone()
            }
        };
        let output = inputs[0]
            .output
            .iter()
            .zip(&inputs[1].output)
            .map(either)
            .collect();
        Ok(Plan::with_output(Node::Union, inputs, output).at(span))
    }

    /// Each row as often as the left side has it more than the right.
    fn except_all(&mut self, union: &Plan) -> Result<Rc<Plan>> {
        let (counted, counts) = self.tally(union, [vec![number(1)], vec![number(-1)]], "sum")?;
        let surplus = compare(Comparison::Greater, counts[0].expr(), number(0));
        Ok(counted
            .filtered(vec![surplus])
            .then(Node::Replicate(counts[0].clone())))
    }

    /// Each row as often as the side that has fewer of it.
    fn intersect_all(&mut self, union: &Plan) -> Result<Rc<Plan>> {
        let [yes, no] =
            [Value::Bool(true), Value::Null].map(|tag| Expr::literal(tag, DataType::Boolean));
        let (counted, counts) = self.tally(
            union,
            [vec![yes.clone(), no.clone()], vec![no, yes]],
            "count",
        )?;
        let in_both = counts
            .iter()
            .map(|count| compare(Comparison::GreaterOrEqual, count.expr(), number(1)))
            .collect();
        let (left, right) = (counts[0].expr(), counts[1].expr());
        let fewer = typing::case(
            self.dialect,
            vec![
                compare(Comparison::Greater, left.clone(), right.clone()),
                right,
                left,
            ],
        )?;
        let fewer = self.named("min_count", fewer);
        let items = union
            .output
            .iter()
            .map(Named::same)
            .chain([fewer.clone()])
            .collect();
        Ok(counted
            .filtered(in_both)
            .then(Node::Project(items))
            .then(Node::Replicate(fewer.column)))
    }

    /// Tags the rows of each side, and applies `function` to each tag over the copies of each row.
    fn tally(
        &mut self,
        union: &Plan,
        tags: [Vec<Expr>; 2],
        function: &str,
    ) -> Result<(Rc<Plan>, Vec<Attribute>)> {
        let tagged = |(side, tags): (&Rc<Plan>, Vec<Expr>)| {
            side.adding(tags.into_iter().map(|tag| self.named("vcol", tag)))
        };
        let sides: Vec<Rc<Plan>> = union.inputs.iter().zip(tags).map(tagged).collect();
        let output = sides[0].output.clone();
        let total = |tag: &Attribute| {
            let call = AggregateCall::of(self.dialect, function, vec![tag.expr()])?;
            Ok(NamedCall {
                column: self.new_column(function, call.data_type),
                call,
            })
        };
        let calls = output[union.output.len()..]
            .iter()
            .map(total)
            .collect::<Result<Vec<NamedCall>>>()?;
        let totals: Vec<Attribute> = calls.iter().map(|named| named.column.clone()).collect();
        let results = union
            .output
            .iter()
            .chain(&totals)
            .map(Named::same)
            .collect();
        let aggregate = Node::Aggregate(Aggregate {
            keys: union.output.clone(),
            calls,
            results,
        });
        Ok((
            Plan::with_output(Node::Union, sides, output).then(aggregate),
            totals,
        ))
    }
}

/// A semi or an anti join on all columns, in which NULL equals NULL.
fn matched(union: &Plan, kind: JoinKind) -> Rc<Plan> {
    let pairs = union.inputs[0].output.iter().zip(&union.inputs[1].output);
    let same = pairs.map(|(a, b)| compare(Comparison::NullSafeEqual, a.expr(), b.expr()));
    Plan::new(
        Node::Join(Join::new(kind, Expr::conjunction(same.collect()))),
        union.inputs.clone(),
    )
}
