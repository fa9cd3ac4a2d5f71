//! Drives a whole script through the parser, the analyzer and the optimizer.
//!
//! A script is any number of statements that set the scene, and then one query:
//!
//! 1. Every `SET` is applied first, wherever it stands, since it can change what the rest means.
//! 2. The other statements are carried out in order. They declare tables and views, or fill tables.
//! 3. The last statement is analyzed and optimized. Only that one is played on the simulated clock.

use std::collections::BTreeMap;

use super::analyzer::Analyzer;
use super::outline::Outline;
use super::{
    Analyzed, ExplainMode, Script, SinkTable, dataflow, json_projection, optimizer, unresolved,
};
use crate::base::error::{Class, Result};
use crate::base::files::Files;
use crate::base::settings::{Engine, SettingSource, Settings};
use crate::data::Batch;
use crate::sql::ast::{Query, Statement, StatementKind};
use crate::sql::dataflow::Pipeline;
use crate::sql::parse;

/// Plans the last statement of `sql`. `overrides` win over the script's own `SET`. A statement that
/// fills a table has its query executed by `run`, which returns the rows of each task.
pub fn compile(
    engine: Engine,
    sql: &str,
    overrides: &BTreeMap<String, String>,
    files: &Files,
    run: impl Fn(Script) -> Result<Vec<Batch>>,
) -> Result<Script> {
    let statements = parse(sql, engine)?;
    let settings = settings_of(engine, &statements, overrides)?;
    let Some((last, setup)) = statements.split_last() else {
        return Err(Class::ParseEmptyStatement.error("There is no query."));
    };

    let optimize_and_run = |analyzed: Analyzed| run(Script::new(analyzed, &settings)?);
    let mut analyzer = Analyzer::new(&settings, files, &optimize_and_run);
    // Streams may be read before they are defined, so all of them are declared first.
    let pipelines: Vec<&Pipeline> = statements.iter().filter_map(Statement::pipeline).collect();
    for pipeline in &pipelines {
        analyzer.declare_streams(pipeline)?;
    }
    for statement in setup {
        analyzer.execute(statement)?;
    }
    analyzer.finish_graph(&pipelines)?;
    let query = analyze_last(last, sql, engine, &mut analyzer)?;

    let mut script = Script::new(query.analyzed, &settings)?;
    if json_projection::is_needed(&script.optimized) {
        script.optimized = json_projection::with_projected_reads(&script.optimized, files)?;
    }
    let operators = std::mem::take(&mut analyzer.graph.operators);
    let mut warnings = settings.warnings();
    warnings.extend(optimizer::warnings(&settings));
    warnings.extend_from_slice(&analyzer.warnings);
    warnings.extend(dataflow::unread_pipeline_warnings(
        &operators,
        &script.optimized,
    ));
    Ok(Script {
        sql: sql.to_owned(),
        parsed: query.parsed,
        explain: query.explain,
        sink: query.sink,
        ttl_hints: analyzer.ttl_hints.clone(),
        dataflow_operators: operators,
        user_aggregates: analyzer.user_aggregates.clone(),
        warnings,
        ..script
    })
}

fn settings_of(
    engine: Engine,
    statements: &[Statement],
    overrides: &BTreeMap<String, String>,
) -> Result<Settings> {
    let mut settings = Settings::new(engine);
    for statement in statements {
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
    Ok(settings)
}

/// The last statement of a script, analyzed.
struct MainQuery {
    analyzed: Analyzed,
    parsed: Outline,
    explain: Option<ExplainMode>,
    sink: Option<SinkTable>,
}

fn analyze_last<'a>(
    last: &'a Statement,
    sql: &str,
    engine: Engine,
    analyzer: &mut Analyzer<'a>,
) -> Result<MainQuery> {
    let plain = |analyzed: Analyzed, query: &Query| MainQuery {
        analyzed,
        parsed: unresolved::outline(query, sql),
        explain: None,
        sink: None,
    };
    match &last.kind {
        StatementKind::Query(query) => Ok(plain(analyzer.analyze_query(query)?, query)),
        StatementKind::Explain(mode, query) => Ok(MainQuery {
            explain: Some(*mode),
            ..plain(analyzer.analyze_query(query)?, query)
        }),
        StatementKind::Insert {
            table,
            columns,
            query,
            ..
        } if engine == Engine::Flink => {
            let (analyzed, sink) = analyzer.insert_into_sink(table, columns, query)?;
            Ok(MainQuery {
                sink: Some(sink),
                ..plain(analyzed, query)
            })
        }
        StatementKind::Pipeline(pipeline) => Ok(MainQuery {
            analyzed: analyzer.result_of(pipeline)?,
            parsed: Outline::leaf("Stream", &pipeline.name.text),
            explain: None,
            sink: None,
        }),
        _ => {
            // A mistake in the statement itself is the more useful thing to report.
            analyzer.execute(last)?;
            let message = "The last statement has to be the query: a SELECT.";
            Err(Class::WeirInvalidQuery.at(last.span, message))
        }
    }
}
