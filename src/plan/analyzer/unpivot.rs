//! UNPIVOT turns columns into rows.
//!
//! ```text
//! shop  q1  q2      UNPIVOT (amount FOR quarter IN (q1, q2))      shop  quarter  amount
//! A     10  30                       ==>                          A     q1       10
//!                                                                 A     q2       30
//! ```
//!
//! Here `amount` is the *value* column, `quarter` is the *label* column, and each entry after IN is
//! a *source*. An Expand operator copies each row once for each source. Spark's rule is
//! `ResolveUnpivot`.

use std::rc::Rc;

use super::Analyzer;
use super::scope::{NameScope, ScopedPlan};
use crate::base::error::{Class, Result};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr, ExprOp, typing};
use crate::plan::{Node, Plan};
use crate::sql::ast::{Name, Unpivot};

/// One entry of the list after IN.
struct UnpivotSource {
    /// One input column for each value column.
    columns: Vec<Attribute>,
    label: String,
}

impl Analyzer<'_> {
    pub(super) fn resolve_unpivot(
        &mut self,
        input: &ScopedPlan,
        unpivot: &Unpivot,
    ) -> Result<Rc<Plan>> {
        let sources = self.resolve_sources(&input.scope, unpivot)?;
        let is_source =
            |column: &Attribute| sources.iter().any(|source| source.columns.contains(column));
        let kept: Vec<Attribute> = input
            .scope
            .star(self.dialect, None)
            .filter(|column| !is_source(column))
            .cloned()
            .collect();
        let label = self.new_column(&unpivot.label.text, DataType::String);
        let mut values = Vec::new();
        for (position, name) in unpivot.values.iter().enumerate() {
            let data_type = self.value_type(name, &sources, position)?;
            values.push(self.new_column(&name.text, data_type));
        }

        let mut copies = Vec::new();
        for source in sources {
            let mut copy: Vec<Expr> = kept.iter().map(Attribute::expr).collect();
            copy.push(Expr::literal(
                Value::Text(source.label.into()),
                DataType::String,
            ));
            for (column, value) in source.columns.iter().zip(&values) {
                copy.push(column.expr().cast(value.data_type));
            }
            copies.push(copy);
        }
        let output = [&kept[..], &[label], &values].concat();
        let expanded = Plan::with_output(Node::Expand(copies), vec![input.plan.clone()], output);
        if unpivot.keeps_nulls {
            return Ok(expanded);
        }

        // Without INCLUDE NULLS, a row whose values are all NULL is dropped.
        let is_present = |value: &Attribute| Expr::predicate(ExprOp::IsNotNull, vec![value.expr()]);
        let has_a_value = Expr::predicate(ExprOp::Or, values.iter().map(is_present).collect());
        Ok(expanded.filtered(vec![has_a_value]))
    }

    fn resolve_sources(&self, scope: &NameScope, unpivot: &Unpivot) -> Result<Vec<UnpivotSource>> {
        let mut sources = Vec::new();
        for (names, alias) in &unpivot.sources {
            if names.len() != unpivot.values.len() {
                let message = "This needs one column for each value.";
                return Err(Class::UnpivotValueSizeMismatch.at(names[0].span, message));
            }
            let columns = scope.require_all(self.dialect, names)?;
            let label = match alias {
                Some(alias) => alias.text.clone(),
                None => {
                    let names: Vec<&str> = columns.iter().map(|column| &*column.name).collect();
                    names.join("_")
                }
            };
            sources.push(UnpivotSource { columns, label });
        }
        Ok(sources)
    }

    /// The common type of the columns at `position` in all sources. Strings mix with no other type.
    fn value_type(
        &self,
        name: &Name,
        sources: &[UnpivotSource],
        position: usize,
    ) -> Result<DataType> {
        let mismatch = || {
            let message = format!(
                "The columns that would become `{}` share no type.",
                name.text
            );
            Class::UnpivotValueDataTypeMismatch.at(name.span, message)
        };
        let types = || {
            sources
                .iter()
                .map(|source| source.columns[position].data_type)
        };
        let strings = types()
            .filter(|data_type| *data_type == DataType::String)
            .count();
        if strings > 0 && strings < sources.len() {
            return Err(mismatch());
        }
        let mut common = DataType::Null;
        for data_type in types() {
            common = typing::common_type(self.dialect, common, data_type).ok_or_else(mismatch)?;
        }
        Ok(common)
    }
}
