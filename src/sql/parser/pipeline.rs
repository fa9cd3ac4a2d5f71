//! The pipelines of Weir's own `dataflow` notation, which neither Spark nor Flink has:
//!
//! ```text
//! sums = scores -> KEY BY team -> WINDOW TUMBLE(INTERVAL '1' MINUTE)
//!   -> AGGREGATE SUM(points) AS total
//! ```
//!
//! The input and the expressions are Flink SQL's. Each operator starts with words of its own, and
//! ends at the next arrow. `docs/dataflow.md` says what they all do.

use super::cursor::Parser;
use crate::base::error::{Error, Result, did_you_mean};
use crate::sql::ast::{Name, ParsedExpr, TableKind};
use crate::sql::dataflow::{
    BatchesClause, GraphClause, JoinClause, JoinReach, OperatorKind, Pipeline, PipelineOperator,
    Refinement, SummaryClause, Trigger, WindowClause,
};

/// The first words of each operator, to suggest when something else follows an arrow.
const OPERATOR_NAMES: [&str; 23] = [
    "MAP",
    "FILTER",
    "FLAT MAP",
    "KEY BY",
    "UNION",
    "SPLIT",
    "TIMESTAMP AS",
    "WINDOW",
    "REDUCE",
    "AGGREGATE",
    "PROCESS",
    "WINDOW JOIN",
    "INTERVAL JOIN",
    "LOOP",
    "BATCH EVERY",
    "LAST",
    "JOIN",
    "COUNT BY VALUE",
    "UPDATE STATE",
    "MAP WITH STATE",
    "COMPONENTS",
    "SPANNER",
    "UPSERT INTO",
];

const REFINEMENTS: [(&str, Refinement); 3] = [
    ("DISCARDING", Refinement::Discarding),
    ("ACCUMULATING", Refinement::Accumulating),
    ("RETRACTING", Refinement::Retracting),
];

impl Parser<'_> {
    pub fn at_arrow(&self) -> bool {
        self.at_joined("->")
    }

    fn eat_arrow(&mut self) -> bool {
        self.at_arrow() && self.eat("- >")
    }

    /// `name = input {-> operator}`.
    pub fn pipeline(&mut self) -> Result<Pipeline> {
        let name = self.name()?;
        self.expect("=")?;
        let input = if self.at_one_of("SELECT WITH") {
            let start = self.here();
            let query = self.query()?;
            self.table_since(start, TableKind::Query(Box::new(query)))
        } else {
            self.table()?
        };
        let mut operators = Vec::new();
        while self.eat_arrow() {
            let start = self.here();
            let kind = self.operator()?;
            operators.push(PipelineOperator {
                kind,
                span: self.since(start),
            });
        }
        let sides = std::mem::take(&mut self.side_outputs);
        Ok(Pipeline {
            name,
            input,
            operators,
            side_outputs: sides,
        })
    }

    /// The name of a side output, which becomes a stream that the pipeline defines.
    pub fn side_output(&mut self) -> Result<Name> {
        let name = self.name()?;
        self.side_outputs.push(name.clone());
        Ok(name)
    }

    /// `[table.]column = expression`. There is only one table that it could be, so that is ignored.
    pub fn assignment(&mut self) -> Result<(Name, ParsedExpr)> {
        if self.is_ahead(1, ".") {
            self.advance();
            self.advance();
        }
        let column = self.name()?;
        Ok((column, self.expression_after("=")?))
    }

    /// What follows an arrow. Where two operators start alike, the longer is tried first.
    fn operator(&mut self) -> Result<OperatorKind> {
        if let Some(kind) = self.micro_batch_operator()? {
            return Ok(kind);
        }
        let kind = if self.eat("MAP") {
            OperatorKind::Map(self.select_items()?)
        } else if self.eat("FILTER") {
            OperatorKind::Filter(self.expression()?)
        } else if self.eat("FLAT MAP") {
            self.flat_map()?
        } else if self.eat("KEY BY") {
            OperatorKind::KeyBy(self.select_items()?)
        } else if self.eat("UNION") {
            OperatorKind::Union(self.comma_separated(Self::name)?)
        } else if self.eat("SPLIT") {
            self.split()?
        } else if self.eat("TIMESTAMP AS") {
            OperatorKind::Timestamp(self.name()?)
        } else if self.at("JOIN") || self.is_ahead(1, "JOIN") {
            OperatorKind::Join(Box::new(self.join_operator()?))
        } else if self.eat("WINDOW") {
            self.window_and_summary()?
        } else if self.at_any(&["REDUCE", "AGGREGATE", "PROCESS ("]) {
            OperatorKind::Summarize(None, self.summary()?)
        } else if self.eat("PROCESS") {
            let broadcast = self.optional("WITH BROADCAST", Self::name)?;
            OperatorKind::Process(broadcast, self.program()?)
        } else if self.eat("LAST") {
            OperatorKind::LastBatches(self.batches()?)
        } else if self.eat("LOOP") {
            self.expect("FEEDBACK")?;
            let feedback = self.name()?;
            let counter = self.optional("COUNTER", Self::name)?;
            OperatorKind::Loop { feedback, counter }
        } else if self.at_one_of("COMPONENTS SPANNER") {
            OperatorKind::Graph(Box::new(self.graph_operator()?))
        } else if self.eat("UPSERT INTO") {
            OperatorKind::Upsert(self.table_name()?)
        } else {
            return Err(self.unknown_operator());
        };
        Ok(kind)
    }

    fn unknown_operator(&self) -> Error {
        let mut advice = did_you_mean(self.text(), OPERATOR_NAMES);
        if advice.is_empty() {
            advice = format!(" The boxes are {}.", OPERATOR_NAMES.join(", "));
        }
        self.expected_with_advice("a box", &advice)
    }

    /// `column IN [function] (arguments)`, after FLAT MAP.
    fn flat_map(&mut self) -> Result<OperatorKind> {
        let column = self.name()?;
        self.expect("IN")?;
        let function = if self.at("(") {
            None
        } else {
            Some(self.word()?)
        };
        Ok(OperatorKind::FlatMap(
            column,
            function,
            self.list(Self::expression)?,
        ))
    }

    /// `WHEN condition TO name ...`, after SPLIT.
    fn split(&mut self) -> Result<OperatorKind> {
        let mut routes = Vec::new();
        while routes.is_empty() || self.at("WHEN") {
            let condition = self.expression_after("WHEN")?;
            self.expect("TO")?;
            routes.push((condition, self.side_output()?));
        }
        Ok(OperatorKind::Split(routes))
    }

    /// `JOIN other`, `WINDOW JOIN other IN kind(lengths)` or
    /// `INTERVAL JOIN other FROM low TO high`, and then `ON condition SELECT items`.
    fn join_operator(&mut self) -> Result<JoinClause> {
        let is_by_window = self.eat("WINDOW");
        let is_by_interval = self.eat("INTERVAL");
        self.expect("JOIN")?;
        let other = self.table()?;
        let reach = if is_by_window {
            self.expect("IN")?;
            let kind = self.word()?;
            JoinReach::Window(kind, self.list(Self::expression)?)
        } else if is_by_interval {
            JoinReach::Interval([self.expression_after("FROM")?, self.expression_after("TO")?])
        } else {
            JoinReach::Batch
        };
        let on = self.expression_after("ON")?;
        self.expect("SELECT")?;
        let items = self.select_items()?;
        Ok(JoinClause {
            other,
            reach,
            on,
            items,
        })
    }

    /// `COMPONENTS (a, b) [BY ITERATION [EVERY interval] | MERGE EVERY interval]`, or
    /// `SPANNER (a, b) STRETCH k [MERGE EVERY interval] [FILTER AGAIN]`.
    fn graph_operator(&mut self) -> Result<GraphClause> {
        let is_spanner = self.at("SPANNER");
        self.advance();
        let ends = self.pair(Self::expression)?;
        let stretch = if is_spanner {
            Some(self.expression_after("STRETCH")?)
        } else {
            None
        };
        let is_by_iteration = !is_spanner && self.eat("BY ITERATION");
        let period = self.optional_expression(if is_by_iteration {
            "EVERY"
        } else {
            "MERGE EVERY"
        })?;
        let filters_again = is_spanner && self.eat("FILTER AGAIN");
        Ok(GraphClause {
            ends,
            stretch,
            is_by_iteration,
            period,
            filters_again,
        })
    }

    /// `(item, item)`.
    fn pair<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<[T; 2]> {
        self.parenthesized(|parser| {
            let first = item(parser)?;
            parser.expect(",")?;
            Ok([first, item(parser)?])
        })
    }
}

/// Windows, and what sums them up.
impl Parser<'_> {
    /// `window -> summary`, after WINDOW. A window emits nothing by itself, so the two are one
    /// operator.
    fn window_and_summary(&mut self) -> Result<OperatorKind> {
        let window = self.window_clause()?;
        if !self.eat_arrow() {
            let wanted = "`->`, and the REDUCE, AGGREGATE or PROCESS that sums up each window";
            return Err(self.expected(wanted));
        }
        Ok(OperatorKind::Summarize(
            Some(Box::new(window)),
            self.summary()?,
        ))
    }

    /// `kind [(lengths)]`, and then the window's clauses in any order.
    fn window_clause(&mut self) -> Result<WindowClause> {
        let mut window = WindowClause {
            kind: self.word()?,
            lengths: self.optional_list(Self::expression)?,
            is_by_processing_time: false,
            trigger: None,
            lateness: None,
            refinement: None,
            late_rows: None,
        };
        loop {
            if self.eat("ON PROCESSING TIME") {
                window.is_by_processing_time = true;
            } else if window.trigger.is_none() && self.eat("TRIGGER") {
                window.trigger = Some(self.trigger()?);
            } else if window.lateness.is_none() && self.eat("ALLOWED LATENESS") {
                window.lateness = Some(self.expression()?);
            } else if window.late_rows.is_none() && self.eat("LATE ROWS TO") {
                window.late_rows = Some(self.side_output()?);
            } else if window.refinement.is_none()
                && let Some(refinement) = self.eat_choice(&REFINEMENTS)
            {
                window.refinement = Some(refinement);
            } else {
                return Ok(window);
            }
        }
    }

    /// `EVERY cadence`, or `AT WATERMARK [EARLY EVERY cadence] [LATE EVERY cadence]`, after
    /// TRIGGER.
    fn trigger(&mut self) -> Result<Trigger> {
        if let Some(cadence) = self.optional("EVERY", Self::cadence)? {
            return Ok(Trigger {
                is_at_watermark: false,
                early: Some(cadence.clone()),
                late: Some(cadence),
            });
        }
        if !self.eat("AT WATERMARK") {
            return Err(self.expected("`EVERY` or `AT WATERMARK`"));
        }
        let early = self.optional("EARLY EVERY", Self::cadence)?;
        let late = self.optional("LATE EVERY", Self::cadence)?;
        Ok(Trigger {
            is_at_watermark: true,
            early,
            late,
        })
    }

    /// `n [ROWS] | interval`. The analyzer tells the two apart by the expression's type.
    fn cadence(&mut self) -> Result<ParsedExpr> {
        let cadence = self.expression()?;
        self.eat_any(&["ROWS", "ROW"]);
        Ok(cadence)
    }

    /// `AGGREGATE items | REDUCE (a, b) SET assignments | PROCESS (query)`.
    fn summary(&mut self) -> Result<SummaryClause> {
        if self.eat("AGGREGATE") {
            Ok(SummaryClause::Aggregate(self.select_items()?))
        } else if self.eat("REDUCE") {
            let names = self.pair(Self::name)?;
            self.expect("SET")?;
            Ok(SummaryClause::Reduce(
                names,
                self.comma_separated(Self::assignment)?,
            ))
        } else if self.eat("PROCESS") {
            Ok(SummaryClause::Whole(Box::new(
                self.parenthesized(Self::query)?,
            )))
        } else {
            Err(self.expected("REDUCE, AGGREGATE or PROCESS"))
        }
    }
}

/// Micro-batches, in the manner of Spark Streaming.
impl Parser<'_> {
    /// The operator that comes next, if it makes micro-batches or keeps state across them.
    fn micro_batch_operator(&mut self) -> Result<Option<OperatorKind>> {
        let kind = if self.eat("BATCH EVERY") {
            let interval = self.expression()?;
            let checkpoint_every = self.optional("CHECKPOINT EVERY", Self::batch_count)?;
            OperatorKind::Batch {
                interval,
                checkpoint_every,
            }
        } else if self.eat("COUNT BY VALUE") {
            let values = self.select_items()?;
            OperatorKind::CountByValue(values, self.optional("FOR LAST", Self::batches)?)
        } else if self.eat("UPDATE STATE") {
            let name = self.name()?;
            let data_type = self.data_type()?;
            OperatorKind::UpdateState(name, data_type, self.expression_after("=")?)
        } else if self.eat("MAP WITH STATE") {
            let timeout = self.optional_expression("TIMEOUT")?;
            OperatorKind::MapWithState(timeout, self.program()?)
        } else {
            return Ok(None);
        };
        Ok(Some(kind))
    }

    /// `n [BATCHES] [EVERY m [BATCHES]]`.
    fn batches(&mut self) -> Result<BatchesClause> {
        let length = self.batch_count()?;
        let slide = self.optional("EVERY", Self::batch_count)?;
        Ok(BatchesClause { length, slide })
    }

    fn batch_count(&mut self) -> Result<ParsedExpr> {
        let count = self.expression()?;
        self.eat_any(&["BATCHES", "BATCH"]);
        Ok(count)
    }
}
