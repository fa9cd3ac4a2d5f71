//! From a script to an optimised logical plan: the front end that batch and streaming queries
//! share.
//!
//! 1. `SET` statements are applied, since they can change what the rest means.
//! 2. The [`analyzer`] looks up every name and types every expression. A mistake stops here, before
//!    any task starts.
//! 3. The [`optimizer`] rewrites the plan, one rule at a time, and says why.

mod analyzer;
mod catalog;
mod columns;
mod connector;
mod constraints;
pub mod dataflow;
mod declared;
pub mod estimate;
mod files;
mod json_projection;
mod local;
mod logical;
pub mod optimizer;
pub mod outline;
pub mod program;
mod properties;
mod statistics;
mod streaming;
mod subquery;
mod table;
mod unresolved;
mod user_aggregate;
pub mod window;

use std::collections::BTreeMap;
use std::rc::Rc;

use columns::Columns;
pub use connector::{
    Accepts, ConnectorOptions, End, Guarantee, RollingPolicy, SinkTable, StartupMode,
    WatermarkEmission,
};
pub use files::{is_under, paths_named};
pub use logical::{
    Aggregate, Join, JoinHint, JoinKind, Node, Plan, Range, Repartition, RepartitionKind, Side,
    SortKey,
};
use outline::Outline;
pub use properties::in_terms_of;
pub use streaming::{
    MatchRecognize, PatternTerm, Pick, Probe, Skip, TemporalJoin, TtlTarget, WindowKind, Windows,
};
pub use subquery::Subquery;
pub use table::{FileFormat, Table, TableFile};
pub use user_aggregate::UserAggregate;
pub use window::{FrameBound, GroupLimit, WindowCall, WindowFunction};

use crate::base::error::{Class, Result};
use crate::base::files::Files;
use crate::base::settings::{Engine, SettingSource, Settings};
use crate::data::{Batch, DataType, Dialect, Field, Value};
use crate::expr::SubqueryId;
use crate::protocol::NodeId;
use crate::sim::Duration;
pub use crate::sql::ast::ExplainMode;
use crate::sql::ast::{Statement, StatementKind};
use crate::sql::boxes::Pipeline;
use crate::sql::parse;

/// A script, planned as far as it can be without knowing how it will run.
pub struct Script {
    pub sql: String,
    pub settings: Settings,
    pub dialect: Dialect,
    pub parsed: Outline,
    pub analyzed: Rc<Plan>,
    /// As analysed, by their ids.
    pub subqueries: Vec<Subquery>,
    pub optimized: Rc<Plan>,
    /// The subqueries that give the same values for all rows, in the order in which they have to
    /// run before the query.
    pub scalars: Vec<(SubqueryId, Rc<Plan>)>,
    pub passes: Vec<optimizer::Pass>,
    /// Set if the script asks for the query's plan, and not for its rows.
    pub explain: Option<ExplainMode>,
    pub fields: Vec<Field>,
    /// The table that a streaming INSERT writes to.
    pub sink: Option<SinkTable>,
    pub ttl_hints: Vec<(TtlTarget, Duration)>,
    /// Those of every pipeline, by their ids.
    pub boxes: Vec<dataflow::FlowBox>,
    pub warnings: Vec<String>,
}

/// One query, as the analyser leaves it.
pub struct Analyzed {
    plan: Rc<Plan>,
    subqueries: Vec<Subquery>,
    columns: Columns,
}

/// Plans the last statement of `sql`. `overrides` win over the script's own `SET`. A statement that
/// fills a table has its query run by `run`, which gives the rows of each task.
pub fn compile(
    engine: Engine,
    sql: &str,
    overrides: &BTreeMap<String, String>,
    files: &Files,
    run: impl Fn(Script) -> Result<Vec<Batch>>,
) -> Result<Script> {
    let statements = parse(sql, engine)?;
    let mut settings = Settings::new(engine);
    for statement in &statements {
        if let StatementKind::Set(property) = &statement.kind {
            let span = property.key.span.to(property.value.span);
            settings
                .set(&property.key.text, &property.value.text)
                .map_err(|error| error.at(span))?;
        }
    }
    for (key, value) in overrides {
        settings.set_from(SettingSource::Scenario, key, value)?;
    }

    let (last, setup) = statements
        .split_last()
        .ok_or_else(|| Class::ParseEmptyStatement.error("There is no query."))?;
    let run = |analyzed: Analyzed| run(Script::new(analyzed, &settings)?);
    let mut analyzer = analyzer::Analyzer::new(&settings, files, &run);
    let pipelines: Vec<&Pipeline> = statements.iter().filter_map(Statement::pipeline).collect();
    pipelines
        .iter()
        .try_for_each(|pipeline| analyzer.declare_streams(pipeline))?;
    setup
        .iter()
        .try_for_each(|statement| analyzer.carry_out(statement))?;
    analyzer.finish_graph(&pipelines)?;
    let (mut explain, mut sink) = (None, None);
    let (analyzed, parsed) = match &last.kind {
        StatementKind::Query(query) => {
            (analyzer.statement(query)?, unresolved::outline(query, sql))
        }
        StatementKind::Explain(mode, query) => {
            explain = Some(*mode);
            (analyzer.statement(query)?, unresolved::outline(query, sql))
        }
        StatementKind::Insert {
            table,
            columns,
            query,
            ..
        } if engine == Engine::Flink => {
            let (analyzed, table) = analyzer.insert_into_sink(table, columns, query)?;
            sink = Some(table);
            (analyzed, unresolved::outline(query, sql))
        }
        StatementKind::Pipeline(pipeline) => (
            analyzer.result_of(pipeline)?,
            Outline::new("Stream", &pipeline.name.text, Vec::new()),
        ),
        _ => {
            analyzer.carry_out(last)?;
            return Err(Class::WeirInvalidQuery.at(
                last.span,
                "The last statement has to be the query: a SELECT.",
            ));
        }
    };
    let mut script = Script::new(analyzed, &settings)?;
    if json_projection::is_needed(&script.optimized) {
        script.optimized = json_projection::with_projected_reads(&script.optimized, files)?;
    }
    let boxes = std::mem::take(&mut analyzer.graph.boxes);
    let unread = dataflow::unread(&boxes, &script.optimized);
    let warnings = [
        &settings.warnings()[..],
        &optimizer::warnings(&settings),
        &analyzer.warnings,
        &unread,
    ]
    .concat();
    Ok(Script {
        sql: sql.to_owned(),
        parsed,
        explain,
        sink,
        ttl_hints: analyzer.ttl_hints.clone(),
        boxes,
        warnings,
        ..script
    })
}

impl Script {
    fn new(analyzed: Analyzed, settings: &Settings) -> Result<Script> {
        let optimizer::Optimized {
            plan,
            subqueries,
            scalars,
            passes,
        } = optimizer::optimize(&analyzed, settings)?;
        let last = &mut NodeId::default();
        Ok(Script {
            sql: String::new(),
            settings: settings.clone(),
            dialect: Dialect::of(settings),
            parsed: Outline::new("", "", Vec::new()),
            fields: analyzed.plan.output.iter().map(Field::from).collect(),
            analyzed: analyzed.plan,
            subqueries,
            optimized: plan.numbered(last),
            scalars: scalars
                .into_iter()
                .map(|(id, plan)| (id, plan.numbered(last)))
                .collect(),
            passes,
            explain: None,
            sink: None,
            ttl_hints: Vec::new(),
            boxes: Vec::new(),
            warnings: Vec::new(),
        })
    }

    /// A script that gives `text` in this one's place, as EXPLAIN does. Its plans up to the
    /// optimised one stay.
    pub fn answering(&self, text: &str) -> Script {
        let column = Columns::default().make("plan", DataType::String);
        let rows = Batch::from_rows([DataType::String], [&vec![Value::Text(text.into())]]);
        Script {
            sql: self.sql.clone(),
            settings: self.settings.clone(),
            parsed: self.parsed.clone(),
            analyzed: self.analyzed.clone(),
            subqueries: self.subqueries.clone(),
            passes: self.passes.clone(),
            warnings: self.warnings.clone(),
            fields: vec![Field::from(&column)],
            optimized: Plan::with_output(Node::Values(rows), Vec::new(), vec![column]),
            scalars: Vec::new(),
            explain: None,
            sink: None,
            ttl_hints: Vec::new(),
            boxes: Vec::new(),
            ..*self
        }
    }
}
