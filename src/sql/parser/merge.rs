//! `MERGE INTO`, which applies a stream of changes to a lake table:
//!
//! ```text
//! MERGE INTO accounts t USING changes c ON t.id = c.id
//! WHEN MATCHED THEN UPDATE SET balance = c.balance
//! WHEN NOT MATCHED THEN INSERT VALUES (c.id, c.balance)
//! ```
//!
//! The syntax is standard SQL, but running it on a stream is Weir's own. It is parsed as a pipeline
//! of the `dataflow` notation, whose input is the USING and whose one operator is the merge.

use super::cursor::Parser;
use crate::base::error::Result;
use crate::sql::ast::{Name, ParsedExpr};
use crate::sql::dataflow::{MergeAction, MergeStatement, OperatorKind, Pipeline, PipelineOperator};

impl Parser<'_> {
    pub fn merge(&mut self) -> Result<Pipeline> {
        let start = self.here();
        self.expect("MERGE INTO")?;
        let table = self.table_name()?;
        let alias = self.alias()?.map(|alias| alias.name);
        self.expect("USING")?;
        let input = self.table()?;
        let on = self.expression_after("ON")?;
        let mut clauses = vec![self.merge_clause()?];
        while self.at("WHEN") {
            clauses.push(self.merge_clause()?);
        }

        let name = Name::written_at(table.span, format!("{} after MERGE", table.text));
        let merge = PipelineOperator {
            kind: OperatorKind::Merge(Box::new(MergeStatement {
                table,
                alias,
                on,
                clauses,
            })),
            span: self.since(start),
        };
        Ok(Pipeline {
            name,
            input,
            operators: vec![merge],
            side_outputs: Vec::new(),
        })
    }

    /// `WHEN [NOT] MATCHED [AND condition] THEN action`.
    fn merge_clause(&mut self) -> Result<(Option<ParsedExpr>, MergeAction)> {
        self.reject(
            &["WHEN NOT MATCHED BY SOURCE"],
            "A stream of changes never ends, so no row of the table is known to be unmatched by \
             it.",
        )?;
        let is_matched = !self.eat("WHEN NOT MATCHED");
        if is_matched {
            self.expect("WHEN MATCHED")?;
        }
        let condition = self.optional_expression("AND")?;
        self.expect("THEN")?;
        self.refuse(&["INSERT *", "UPDATE SET *"])?;
        let action = if !is_matched {
            self.expect("INSERT")?;
            let columns = self.optional_list(Self::name)?;
            self.expect("VALUES")?;
            MergeAction::Insert(columns, self.list(Self::expression)?)
        } else if self.eat("DELETE") {
            MergeAction::Delete
        } else {
            self.expect("UPDATE SET")?;
            MergeAction::Update(self.comma_separated(Self::assignment)?)
        };
        Ok((condition, action))
    }
}
