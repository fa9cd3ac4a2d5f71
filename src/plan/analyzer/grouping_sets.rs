//! ROLLUP, CUBE and GROUPING SETS: several groupings computed by one Aggregate.
//!
//! An Expand operator copies each row once for each set, with NULL in place of the keys that the
//! set leaves out. A grouping id says which keys those are, so that such a NULL is not mixed up
//! with a NULL in the data. One Aggregate then groups by all the keys and the id.
//!
//! ```text
//! GROUP BY ROLLUP (country, city)      country  city   spark_grouping_id
//!                                      NO       Oslo   0b00
//! the row (NO, Oslo) becomes           NO       NULL   0b01
//!                                      NULL     NULL   0b11
//! ```
//!
//! Spark's rule is `ResolveGroupingAnalytics`. The parser has already spelled ROLLUP and CUBE out
//! as lists of sets.

use std::rc::Rc;

use super::Analyzer;
use super::context::{ExpressionContext, GroupingCall, GroupingFunction};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::functions::check_arity;
use crate::expr::{Attribute, Expr, ExprOp, NamedExpr, Naming, columns_of, typing};
use crate::plan::{Node, Plan};

/// The rows that an Aggregate reads, and what it groups them by.
pub(super) struct GroupingInput {
    pub plan: Rc<Plan>,
    /// Each distinct key, with the column of `plan` that holds it.
    pub keys: Vec<NamedExpr>,
    /// The columns of the keys, followed by those that tell grouping sets apart.
    pub columns: Vec<Attribute>,
    /// The value of each call of `grouping` or `grouping_id`.
    pub grouping_calls: Vec<NamedExpr>,
}

/// One of the groupings to compute.
#[derive(PartialEq)]
struct GroupingSet {
    /// For each distinct key of the GROUP BY, whether this set groups by it.
    has_key: Vec<bool>,
}

impl GroupingSet {
    /// `written_set` holds positions in `written_keys`, where one key can appear several times.
    fn new(written_set: &[usize], written_keys: &[Expr], keys: &[NamedExpr]) -> GroupingSet {
        let has = |key: &NamedExpr| {
            written_set
                .iter()
                .any(|&member| written_keys[member] == key.expr)
        };
        GroupingSet {
            has_key: keys.iter().map(has).collect(),
        }
    }

    /// One bit for each of the keys at `positions`, which is 1 if this set leaves the key out. The
    /// first key has the highest bit.
    fn missing_key_bits(&self, positions: impl IntoIterator<Item = usize>) -> i64 {
        let mut bits = 0;
        for position in positions {
            bits = 2 * bits + i64::from(!self.has_key[position]);
        }
        bits
    }

    fn id(&self) -> i64 {
        self.missing_key_bits(0..self.has_key.len())
    }

    /// The copy of a row for this set: the input's columns, then the keys, then the grouping id.
    fn copy_of_row(&self, input: &Plan, keys: &[NamedExpr]) -> Vec<Expr> {
        let mut row: Vec<Expr> = input.output.iter().map(Attribute::expr).collect();
        for (key, &is_in_set) in keys.iter().zip(&self.has_key) {
            row.push(if is_in_set {
                key.column.expr()
            } else {
                Expr::literal(Value::Null, key.column.data_type)
            });
        }
        row.push(bigint(self.id()));
        row
    }
}

impl<'a> Analyzer<'a> {
    /// Extracts a call of `grouping` or `grouping_id`, and returns the column that stands for it.
    pub(super) fn extract_grouping_call(
        &mut self,
        function: GroupingFunction,
        keys: Vec<Expr>,
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let mut data_type = DataType::BigInt;
        if function == GroupingFunction::Grouping {
            check_arity(function.name(), &(1..=1), keys.len())?;
            if self.dialect.is_spark() {
                data_type = DataType::TinyInt;
            }
        }
        limits::GROUPING_KEYS.check(keys.len() as u64)?;
        let arguments = Naming::for_names(self.dialect).exprs(&keys);
        let column = self.new_column(&format!("{}({arguments})", function.name()), data_type);
        let result = column.expr();
        context
            .extracted_calls()?
            .grouping_calls
            .push(GroupingCall {
                function,
                column,
                keys,
            });
        Ok(result)
    }

    /// Puts an Expand over `input`, which already has a column for each of the distinct `keys`.
    pub(super) fn expand_grouping_sets(
        &mut self,
        input: &Rc<Plan>,
        keys: &[NamedExpr],
        written_keys: &[Expr],
        written_sets: &[Vec<usize>],
        calls: &[GroupingCall],
    ) -> Result<GroupingInput> {
        let sets: Vec<GroupingSet> = written_sets
            .iter()
            .map(|set| GroupingSet::new(set, written_keys, keys))
            .collect();
        limits::GROUPING_KEYS.check(keys.len() as u64)?;
        let input = if self.dialect.is_spark() {
            with_keys_last(input, keys)
        } else {
            input.clone()
        };

        // The keys get new columns, because an aggregate call such as `COUNT(city)` must still see
        // the original values.
        let mut nullable_keys = Vec::new();
        for key in keys {
            nullable_keys.push(self.alias(&key.column.name, key.expr.clone()));
        }
        let id = self.new_column("spark_grouping_id", DataType::BigInt);
        let mut columns = columns_of(&nullable_keys);
        columns.push(id.clone());
        let mut copies: Vec<Vec<Expr>> = sets
            .iter()
            .map(|set| set.copy_of_row(&input, keys))
            .collect();

        // A set that is listed twice yields its groups twice, so its position becomes a key too.
        let has_repeats =
            (1..sets.len()).any(|position| sets[..position].contains(&sets[position]));
        if has_repeats {
            columns.push(self.new_column("_gen_grouping_pos", DataType::BigInt));
            for (position, copy) in (0..).zip(&mut copies) {
                copy.push(bigint(position));
            }
        }

        let mut grouping_calls = Vec::new();
        for call in calls {
            grouping_calls.push(self.define_grouping_call(call, keys, &sets, &id)?);
        }
        let output = [&input.output[..], &columns].concat();
        let plan = Plan::with_output(Node::Expand(copies), vec![input], output);
        Ok(GroupingInput {
            plan,
            keys: nullable_keys,
            columns,
            grouping_calls,
        })
    }

    /// Defines a call of `grouping` or `grouping_id` as a CASE over the grouping id.
    fn define_grouping_call(
        &self,
        call: &GroupingCall,
        keys: &[NamedExpr],
        sets: &[GroupingSet],
        id: &Attribute,
    ) -> Result<NamedExpr> {
        let positions = self.positions_of_arguments(call, keys)?;
        let mut branches = Vec::new();
        for set in sets {
            let bits = set.missing_key_bits(positions.iter().copied());
            branches.push(Expr::predicate(
                ExprOp::In,
                vec![id.expr(), bigint(set.id())],
            ));
            branches.push(Expr::literal(Value::Int(bits), call.column.data_type));
        }
        Ok(NamedExpr {
            expr: typing::case(self.dialect, branches)?,
            column: call.column.clone(),
        })
    }

    /// Which keys a call asks about. Without arguments it asks about all of them.
    fn positions_of_arguments(
        &self,
        call: &GroupingCall,
        keys: &[NamedExpr],
    ) -> Result<Vec<usize>> {
        let all_keys: Vec<usize> = (0..keys.len()).collect();
        if call.keys.is_empty() {
            return Ok(all_keys);
        }
        let is_spark = self.dialect.is_spark();
        let position_of = |asked: &Expr| {
            keys.iter()
                .position(|key| key.expr == *asked || (is_spark && key.expr.semantic_equals(asked)))
        };
        let positions: Option<Vec<usize>> = call.keys.iter().map(position_of).collect();

        // Flink takes any of the keys, in any order.
        let needs_all_keys = is_spark && call.function == GroupingFunction::GroupingId;
        if needs_all_keys && positions.as_ref() != Some(&all_keys) {
            let message =
                "`grouping_id` takes all the keys of GROUP BY in their order, or no argument.";
            return Err(Class::GroupingIdColumnMismatch.error(message));
        }
        positions.ok_or_else(|| {
            Class::GroupingColumnMismatch.error("`grouping` takes only the keys of GROUP BY.")
        })
    }
}

/// Moves the keys behind the other columns, as Spark's plans do.
fn with_keys_last(input: &Rc<Plan>, keys: &[NamedExpr]) -> Rc<Plan> {
    let key_columns = columns_of(keys);
    let mut columns = input.output.clone();
    columns.retain(|column| !key_columns.contains(column));
    columns.extend(key_columns);
    input.keeping(&columns)
}

fn bigint(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::BigInt)
}
