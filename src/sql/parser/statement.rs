//! Scripts and their statements. The first word or two decide which statement it is.
//!
//! SET, INSERT, ANALYZE, DROP and EXPLAIN are parsed here. CREATE is in [`super::create`], and the
//! statements of Weir's own `dataflow` notation are in [`super::pipeline`].

use super::cursor::Parser;
use crate::base::error::Result;
use crate::base::lexer::TokenKind;
use crate::base::settings::{SHUFFLE_PARTITIONS, SPARK_TIME_ZONE};
use crate::sql::ast::{Analysis, ExplainMode, Name, Property, Statement, StatementKind};
use crate::sql::dataflow::Pipeline;

/// Hadoop's names for the number of reducers. Spark's SET statement sets the number of shuffle
/// partitions in their place.
const REDUCER_COUNTS: [&str; 2] = ["mapred.reduce.tasks", "mapreduce.job.reduces"];

/// The first words of statements that Weir lacks.
const UNSUPPORTED_STATEMENTS: &str = "ADD ALTER BEGIN CACHE DECLARE DELETE DESC DESCRIBE EXECUTE \
                                      MERGE REFRESH RESET SHOW TRUNCATE UPDATE USE";

impl Parser<'_> {
    /// `statement; statement; ...`, to the end of the text.
    pub fn script(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.at_kind(TokenKind::End) {
            if self.eat(";") {
                continue;
            }
            let start = self.here();
            let kind = self.statement()?;
            statements.push(Statement {
                kind,
                span: self.since(start),
            });
            if !self.at_kind(TokenKind::End) && !self.at(";") {
                // At a `=`, the name of the next pipeline has been taken for an alias.
                let advice = if self.at("=") {
                    " Is a `;` missing before the name to its left?"
                } else {
                    ""
                };
                return Err(self.expected_with_advice("the end of the statement", advice));
            }
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<StatementKind> {
        if self.is_flink()
            && let Some(pipeline) = self.dataflow_statement()?
        {
            return Ok(StatementKind::Pipeline(Box::new(pipeline)));
        }
        self.refuse_unsupported_statement()?;
        if self.at("SET") {
            Ok(StatementKind::Set(self.set()?))
        } else if self.eat("CREATE AGGREGATE") {
            Ok(StatementKind::CreateAggregate(Box::new(
                self.create_aggregate()?,
            )))
        } else if self.eat("CREATE") {
            self.create()
        } else if self.eat("INSERT") {
            self.insert()
        } else if self.eat("ANALYZE") {
            self.analyze()
        } else if self.eat_any(&["DROP TABLE", "DROP VIEW", "DROP TEMPORARY VIEW"]) {
            let may_be_missing = self.eat("IF EXISTS");
            Ok(StatementKind::Drop {
                name: self.table_name()?,
                may_be_missing,
            })
        } else if self.eat("EXPLAIN") {
            self.explain()
        } else if self.at_query() {
            Ok(StatementKind::Query(self.query()?))
        } else if self.at("FROM") {
            Err(self.unsupported("queries that start with FROM"))
        } else {
            self.refuse(&["DROP", "TABLE"])?;
            Err(self.expected("SELECT, CREATE or SET"))
        }
    }

    /// A pipeline or a MERGE, if one starts here.
    fn dataflow_statement(&mut self) -> Result<Option<Pipeline>> {
        if self.is_ahead(1, "=") {
            self.pipeline().map(Some)
        } else if self.at("MERGE") {
            self.merge().map(Some)
        } else if self.is_ahead(1, "-") && self.is_ahead(2, ">") {
            let input = self.text();
            Err(self.syntax_error(format!(
                "A pipeline begins with a name for its result: `name = {input} -> ...`."
            )))
        } else {
            Ok(None)
        }
    }

    fn refuse_unsupported_statement(&self) -> Result<()> {
        if self.at_any(&["EXECUTE STATEMENT SET", "BEGIN STATEMENT SET"]) {
            return Err(self.unsupported("statement sets, which run several jobs as one"));
        }
        if self.at_one_of(UNSUPPORTED_STATEMENTS) {
            return Err(self.unsupported(&self.text().to_uppercase()));
        }
        if self.is_flink() {
            self.refuse(&["EXPLAIN", "ANALYZE", "INSERT OVERWRITE"])?;
        }
        Ok(())
    }

    /// `INTO | OVERWRITE`, and then `[TABLE] name [(columns)] query`, after INSERT.
    fn insert(&mut self) -> Result<StatementKind> {
        let overwrites = self.eat("OVERWRITE");
        if !overwrites {
            self.expect("INTO")?;
        }
        self.eat("TABLE");
        let table = self.table_name()?;
        self.refuse(&["PARTITION", "BY NAME", "REPLACE"])?;
        let columns = if self.at_query() {
            Vec::new()
        } else {
            self.list(Self::name)?
        };
        let query = self.query()?;
        Ok(StatementKind::Insert {
            table,
            columns,
            overwrites,
            query,
        })
    }

    /// `TABLE name COMPUTE STATISTICS [NOSCAN | FOR ALL COLUMNS | FOR COLUMNS ...]`, after ANALYZE.
    fn analyze(&mut self) -> Result<StatementKind> {
        self.refuse(&["TABLES"])?;
        self.expect("TABLE")?;
        let table = self.table_name()?;
        self.refuse(&["PARTITION"])?;
        self.expect("COMPUTE STATISTICS")?;
        let depth = if self.eat("NOSCAN") {
            Analysis::Size
        } else if self.eat("FOR ALL COLUMNS") {
            Analysis::AllColumns
        } else if self.eat("FOR COLUMNS") {
            Analysis::Columns(self.comma_separated(Self::name)?)
        } else {
            Analysis::Rows
        };
        Ok(StatementKind::Analyze { table, depth })
    }

    /// `[EXTENDED | COST | FORMATTED] query`, after EXPLAIN.
    fn explain(&mut self) -> Result<StatementKind> {
        let modes = [
            ("EXTENDED", ExplainMode::Extended),
            ("COST", ExplainMode::Cost),
            ("FORMATTED", ExplainMode::Formatted),
        ];
        let mode = self.eat_choice(&modes).unwrap_or(ExplainMode::Simple);
        if !self.at_query() && self.at_kind(TokenKind::Word) {
            return Err(self.unsupported(&format!("EXPLAIN {}", self.text().to_uppercase())));
        }
        Ok(StatementKind::Explain(mode, self.query()?))
    }

    /// `SET key = value`, or Spark's `SET TIME ZONE 'zone'`.
    fn set(&mut self) -> Result<Property> {
        let start = self.advance();
        if self.is_spark() && self.eat("TIME ZONE") {
            let key = Name::written_at(start, SPARK_TIME_ZONE.key);
            return Ok(Property {
                key,
                value: self.string()?,
            });
        }
        let mut key = self.string_or(|parser| parser.raw_text("a setting"))?;
        if self.is_spark() && REDUCER_COUNTS.contains(&key.text.as_str()) {
            key.text = SHUFFLE_PARTITIONS.key.to_owned();
        }
        self.expect("=")?;
        let value = self.string_or(|parser| parser.raw_text("a value"))?;
        Ok(Property { key, value })
    }

    /// The text up to the next `=`, `;` or end of line. Keys and values such as `10MB` or
    /// `table.exec.mini-batch.size` follow no grammar, and can be any run of tokens.
    fn raw_text(&mut self, wanted: &str) -> Result<Name> {
        let start = self.here();
        let is_at_end = |parser: &Self| {
            let is_on_later_line = start.to(parser.here()).of(parser.sql).contains('\n');
            is_on_later_line || parser.at_kind(TokenKind::End) || parser.at_one_of("= ;")
        };
        if is_at_end(self) {
            return Err(self.expected(wanted));
        }
        while !is_at_end(self) {
            self.advance();
        }
        let span = self.since(start);
        Ok(Name::written_at(span, span.of(self.sql).trim_matches('`')))
    }
}
