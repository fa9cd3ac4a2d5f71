//! Boxes and arrows: `name = input -> BOX -> BOX`. `docs/dataflow.md` has the grammar.

use super::Parser;
use crate::base::error::{Class, Result, did_you_mean};
use crate::sql::ast::{Name, ParsedExpr, TableKind, TableReference};
use crate::sql::boxes::{
    BatchesClause, GraphClause, JoinClause, JoinReach, MergeAction, MergeStatement, OperatorKind,
    Pipeline, PipelineOperator, Refinement, SummaryClause, Trigger, WindowClause,
};

const BOXES: &str = "MAP,FILTER,FLAT MAP,KEY BY,UNION,SPLIT,TIMESTAMP \
                     AS,WINDOW,REDUCE,AGGREGATE,PROCESS,WINDOW JOIN,INTERVAL JOIN,LOOP,BATCH \
                     EVERY,LAST,JOIN,COUNT BY VALUE,UPDATE STATE,MAP WITH \
                     STATE,COMPONENTS,SPANNER,UPSERT INTO";

impl Parser<'_> {
    pub(super) fn at_arrow(&self) -> bool {
        self.sql[self.peek().span.start..].starts_with("->")
    }

    fn eat_arrow(&mut self) -> bool {
        self.at_arrow() && self.eat("- >")
    }

    pub(super) fn pipeline(&mut self) -> Result<Pipeline> {
        let name = self.any_name()?;
        self.expect("=")?;
        let start = self.peek().span;
        let input = match self.at("SELECT") || self.at("WITH") {
            true => TableReference {
                kind: TableKind::Query(Box::new(self.query()?)),
                alias: None,
                span: self.since(start),
            },
            false => self.table()?,
        };
        let mut operators = Vec::new();
        while self.eat_arrow() {
            let start = self.peek().span;
            operators.push(PipelineOperator {
                kind: self.operator()?,
                span: self.since(start),
            });
        }
        Ok(Pipeline {
            name,
            input,
            operators,
            sides: std::mem::take(&mut self.sides),
        })
    }

    /// What follows `words`, if those come next.
    pub(super) fn after<T>(
        &mut self,
        words: &str,
        item: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(words).then(|| item(self)).transpose()
    }

    fn expression_after(&mut self, words: &str) -> Result<ParsedExpr> {
        self.expect(words)?;
        self.expression()
    }

    pub(super) fn side_output(&mut self) -> Result<Name> {
        let name = self.any_name()?;
        self.sides.push(name.clone());
        Ok(name)
    }

    pub(super) fn assignment(&mut self) -> Result<(Name, ParsedExpr)> {
        // `SET t.balance = ...` names the table too.
        self.position += if self.is(1, ".") { 2 } else { 0 };
        Ok((self.any_name()?, self.expression_after("=")?))
    }

    fn operator(&mut self) -> Result<OperatorKind> {
        Ok(if self.eat("MAP WITH STATE") {
            OperatorKind::MapWithState(self.clause("TIMEOUT")?, self.program()?)
        } else if self.eat("MAP") {
            OperatorKind::Map(self.select_items()?)
        } else if self.eat("FILTER") {
            OperatorKind::Filter(self.expression()?)
        } else if self.eat("FLAT MAP") {
            let column = self.any_name()?;
            self.expect("IN")?;
            let function = if self.at("(") {
                None
            } else {
                Some(self.any_word()?)
            };
            OperatorKind::FlatMap(column, function, self.list(Self::expression)?)
        } else if self.eat("KEY BY") {
            OperatorKind::KeyBy(self.select_items()?)
        } else if self.eat("UNION") {
            OperatorKind::Union(self.comma_separated(Self::any_name)?)
        } else if self.eat("SPLIT") {
            OperatorKind::Split(self.routes()?)
        } else if self.eat("TIMESTAMP AS") {
            OperatorKind::Timestamp(self.any_name()?)
        } else if self.at("JOIN") || self.is(1, "JOIN") {
            OperatorKind::Join(Box::new(self.join_box()?))
        } else if self.eat("WINDOW") {
            let window = self.window_box()?;
            if !self.eat_arrow() {
                return Err(self.expected(
                    "`->`, and the REDUCE, AGGREGATE or PROCESS that sums up each window",
                ));
            }
            OperatorKind::Summarize(Some(Box::new(window)), self.summary()?)
        } else if self.at("REDUCE") || self.at("AGGREGATE") || self.at("PROCESS (") {
            OperatorKind::Summarize(None, self.summary()?)
        } else if self.eat("PROCESS") {
            OperatorKind::Process(
                self.after("WITH BROADCAST", Self::any_name)?,
                self.program()?,
            )
        } else if self.eat("LOOP") {
            self.expect("FEEDBACK")?;
            OperatorKind::Loop {
                feedback: self.any_name()?,
                counter: self.after("COUNTER", Self::any_name)?,
            }
        } else if self.eat("BATCH EVERY") {
            let interval = self.expression()?;
            OperatorKind::Batch {
                interval,
                checkpoint_every: self.after("CHECKPOINT EVERY", Self::batch_count)?,
            }
        } else if self.eat("LAST") {
            OperatorKind::LastBatches(self.batches()?)
        } else if self.eat("COUNT BY VALUE") {
            OperatorKind::CountByValue(self.select_items()?, self.after("FOR LAST", Self::batches)?)
        } else if self.eat("UPDATE STATE") {
            OperatorKind::UpdateState(
                self.any_name()?,
                self.data_type()?,
                self.expression_after("=")?,
            )
        } else if self.at("COMPONENTS") || self.at("SPANNER") {
            OperatorKind::Graph(Box::new(self.graph_box()?))
        } else if self.eat("UPSERT INTO") {
            OperatorKind::Upsert(self.table_name()?)
        } else {
            let (error, hint) = (
                self.expected("a box"),
                did_you_mean(self.text(), BOXES.split(',')),
            );
            let hint = if hint.is_empty() {
                format!(" The boxes are {}.", BOXES.replace(',', ", "))
            } else {
                hint
            };
            let message = format!("{}{hint}", error.message);
            return Err(error.with_message(message));
        })
    }

    fn routes(&mut self) -> Result<Vec<(ParsedExpr, Name)>> {
        let mut routes = Vec::new();
        while routes.is_empty() || self.at("WHEN") {
            let condition = self.expression_after("WHEN")?;
            self.expect("TO")?;
            routes.push((condition, self.side_output()?));
        }
        Ok(routes)
    }

    fn window_box(&mut self) -> Result<WindowClause> {
        let kind = self.any_word()?;
        let lengths = if self.at("(") {
            self.list(Self::expression)?
        } else {
            Vec::new()
        };
        let (is_by_arrival, trigger, lateness, refinement, late_rows) = Default::default();
        let mut window = WindowClause {
            kind,
            lengths,
            is_by_arrival,
            trigger,
            lateness,
            refinement,
            late_rows,
        };
        let refinements = [
            ("DISCARDING", Refinement::Discarding),
            ("ACCUMULATING", Refinement::Accumulating),
            ("RETRACTING", Refinement::Retracting),
        ];
        loop {
            if self.eat("ON PROCESSING TIME") {
                window.is_by_arrival = true;
            } else if window.trigger.is_none() && self.eat("TRIGGER") {
                window.trigger = Some(self.trigger()?);
            } else if window.lateness.is_none() && self.eat("ALLOWED LATENESS") {
                window.lateness = Some(self.expression()?);
            } else if window.late_rows.is_none() && self.eat("LATE ROWS TO") {
                window.late_rows = Some(self.side_output()?);
            } else if window.refinement.is_none()
                && let Some((_, refinement)) =
                    refinements.into_iter().find(|(word, _)| self.eat(word))
            {
                window.refinement = Some(refinement);
            } else {
                return Ok(window);
            }
        }
    }

    fn trigger(&mut self) -> Result<Trigger> {
        let cadence = |parser: &mut Self| {
            parser
                .expression()
                .inspect(|_| _ = parser.eat("ROWS") || parser.eat("ROW"))
        };
        if let Some(every) = self.after("EVERY", cadence)? {
            return Ok(Trigger {
                is_at_watermark: false,
                early: Some(every.clone()),
                late: Some(every),
            });
        }
        if !self.eat("AT WATERMARK") {
            return Err(self.expected("`EVERY` or `AT WATERMARK`"));
        }
        let early = self.after("EARLY EVERY", cadence)?;
        Ok(Trigger {
            is_at_watermark: true,
            early,
            late: self.after("LATE EVERY", cadence)?,
        })
    }

    fn summary(&mut self) -> Result<SummaryClause> {
        if self.eat("AGGREGATE") {
            Ok(SummaryClause::Aggregate(self.select_items()?))
        } else if self.eat("REDUCE") {
            let names = self.pair(Self::any_name)?;
            self.expect("SET")?;
            Ok(SummaryClause::Reduce(
                names,
                self.comma_separated(Self::assignment)?,
            ))
        } else if self.eat("PROCESS") {
            Ok(SummaryClause::Whole(
                self.parenthesised(Self::query)?.into(),
            ))
        } else {
            Err(self.expected("REDUCE, AGGREGATE or PROCESS"))
        }
    }

    fn pair<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<[T; 2]> {
        self.parenthesised(|parser| {
            Ok([
                item(parser)?,
                parser.expect(",").and_then(|()| item(parser))?,
            ])
        })
    }

    fn join_box(&mut self) -> Result<JoinClause> {
        let (is_window, is_interval) = (self.eat("WINDOW"), self.eat("INTERVAL"));
        self.expect("JOIN")?;
        let other = self.table()?;
        let reach = if is_window {
            self.expect("IN")?;
            JoinReach::Window(self.any_word()?, self.list(Self::expression)?)
        } else if is_interval {
            JoinReach::Interval([self.expression_after("FROM")?, self.expression_after("TO")?])
        } else {
            JoinReach::Batch
        };
        let on = self.expression_after("ON")?;
        self.expect("SELECT")?;
        Ok(JoinClause {
            other,
            reach,
            on,
            items: self.select_items()?,
        })
    }

    fn batch_count(&mut self) -> Result<ParsedExpr> {
        self.expression()
            .inspect(|_| _ = self.eat("BATCHES") || self.eat("BATCH"))
    }

    fn batches(&mut self) -> Result<BatchesClause> {
        Ok(BatchesClause {
            length: self.batch_count()?,
            slide: self.after("EVERY", Self::batch_count)?,
        })
    }

    fn graph_box(&mut self) -> Result<GraphClause> {
        let is_spanner = self.eat("SPANNER") || !self.eat("COMPONENTS");
        let ends = self.pair(Self::expression)?;
        let stretch = is_spanner
            .then(|| self.expression_after("STRETCH"))
            .transpose()?;
        let is_by_iteration = !is_spanner && self.eat("BY ITERATION");
        let period = self.clause(if is_by_iteration {
            "EVERY"
        } else {
            "MERGE EVERY"
        })?;
        Ok(GraphClause {
            ends,
            stretch,
            is_by_iteration,
            period,
            filters_again: is_spanner && self.eat("FILTER AGAIN"),
        })
    }

    /// `MERGE INTO table USING changes ON ...`, as the pipeline `changes -> MERGE`.
    pub(super) fn merge(&mut self) -> Result<Pipeline> {
        let start = self.peek().span;
        self.expect("MERGE INTO")?;
        let (table, alias) = (self.table_name()?, self.alias()?.map(|alias| alias.name));
        self.expect("USING")?;
        let (input, on, mut clauses) = (self.table()?, self.expression_after("ON")?, Vec::new());
        while clauses.is_empty() || self.at("WHEN") {
            clauses.push(self.merge_clause()?);
        }
        let name = Name {
            text: format!("{} after MERGE", table.text),
            span: table.span,
        };
        let merge = OperatorKind::Merge(Box::new(MergeStatement {
            table,
            alias,
            on,
            clauses,
        }));
        Ok(Pipeline {
            name,
            input,
            operators: vec![PipelineOperator {
                kind: merge,
                span: self.since(start),
            }],
            sides: Vec::new(),
        })
    }

    fn merge_clause(&mut self) -> Result<(Option<ParsedExpr>, MergeAction)> {
        if self.at("WHEN NOT MATCHED BY SOURCE") {
            let message = "A stream of changes never ends, so no row of the table is known to be \
                           unmatched by it.";
            return Err(Class::WeirInvalidQuery.at(self.peek().span, message));
        }
        let is_matched = !self.eat("WHEN NOT MATCHED");
        if is_matched {
            self.expect("WHEN MATCHED")?;
        }
        let condition = self.clause("AND")?;
        self.expect("THEN")?;
        self.refuse(&["INSERT *", "UPDATE SET *"])?;
        let action = if !is_matched {
            self.expect("INSERT")?;
            let columns = if self.at("(") {
                self.list(Self::any_name)?
            } else {
                Vec::new()
            };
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
