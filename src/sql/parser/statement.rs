//! Statements: SET, CREATE, INSERT, ANALYZE, DROP, EXPLAIN and queries.

use super::{Parser, listed};
use crate::base::error::{Class, Error, Result, Span};
use crate::base::settings::{Engine, SHUFFLE_PARTITIONS, SPARK_TIME_ZONE};
use crate::sql::ast::{
    Analysis, ColumnDefinition, CreateTable, ExplainMode, IfExists, Name, Property, Statement,
    StatementKind,
};
use crate::sql::lexer::TokenKind;

/// Hadoop's names for the number of reducers. Spark's SET statement sets the number of shuffle
/// partitions in their place.
const REDUCER_COUNTS: [&str; 2] = ["mapred.reduce.tasks", "mapreduce.job.reduces"];

const OTHER_STATEMENTS: &str = "ADD ALTER BEGIN CACHE DECLARE DELETE DESC DESCRIBE EXECUTE MERGE \
                                REFRESH RESET SHOW TRUNCATE UPDATE USE";

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        let start = self.peek().span;
        if self.at("EXECUTE STATEMENT SET") || self.at("BEGIN STATEMENT SET") {
            return Err(self.unsupported("statement sets, which run several jobs as one"));
        }
        if self.engine == Engine::Flink && (self.is(1, "=") || self.at("MERGE")) {
            let pipeline = if self.is(1, "=") {
                self.pipeline()?
            } else {
                self.merge()?
            };
            return Ok(Statement {
                kind: StatementKind::Pipeline(Box::new(pipeline)),
                span: self.since(start),
            });
        }
        if self.engine == Engine::Flink && self.is(1, "-") && self.is(2, ">") {
            let message = format!(
                "A pipeline begins with a name for its result: `name = {} -> ...`.",
                self.text()
            );
            return Err(Class::ParseSyntaxError.at(start, message));
        }
        if listed(OTHER_STATEMENTS, self.text()) {
            return Err(self.unsupported(&self.text().to_uppercase()));
        }
        if self.engine == Engine::Flink {
            self.refuse(&["EXPLAIN", "ANALYZE", "INSERT OVERWRITE"])?;
        }
        let kind = if self.engine == Engine::Spark && self.eat("SET TIME ZONE") {
            let key = Name {
                text: SPARK_TIME_ZONE.key.into(),
                span: start,
            };
            StatementKind::Set(Property {
                key,
                value: self.string()?,
            })
        } else if self.eat("SET") {
            StatementKind::Set(self.setting()?)
        } else if self.eat("CREATE AGGREGATE") {
            StatementKind::CreateAggregate(Box::new(self.create_aggregate()?))
        } else if self.eat("CREATE") {
            self.create()?
        } else if self.eat("INSERT") {
            self.insert()?
        } else if self.eat("ANALYZE") {
            self.analyze()?
        } else if self.eat("DROP TABLE") || self.eat("DROP VIEW") || self.eat("DROP TEMPORARY VIEW")
        {
            StatementKind::Drop {
                may_be_missing: self.eat("IF EXISTS"),
                name: self.table_name()?,
            }
        } else if self.eat("EXPLAIN") {
            self.explain()?
        } else if self.at_query() {
            StatementKind::Query(self.query()?)
        } else {
            if self.at("FROM") {
                return Err(self.unsupported("queries that start with FROM"));
            }
            self.refuse(&["DROP", "TABLE"])?;
            return Err(self.expected("SELECT, CREATE or SET"));
        };
        Ok(Statement {
            kind,
            span: self.since(start),
        })
    }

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
            self.list(Self::any_name)?
        };
        Ok(StatementKind::Insert {
            table,
            columns,
            overwrites,
            query: self.query()?,
        })
    }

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
            Analysis::Columns(self.comma_separated(Self::any_name)?)
        } else {
            Analysis::Rows
        };
        Ok(StatementKind::Analyze { table, depth })
    }

    fn explain(&mut self) -> Result<StatementKind> {
        let modes = [
            ("EXTENDED", ExplainMode::Extended),
            ("COST", ExplainMode::Cost),
            ("FORMATTED", ExplainMode::Formatted),
        ];
        let mode = modes
            .into_iter()
            .find(|(word, _)| self.eat(word))
            .map_or(ExplainMode::Simple, |(_, mode)| mode);
        if !self.at_query() && self.peek().kind == TokenKind::Word {
            return Err(self.unsupported(&format!("EXPLAIN {}", self.text().to_uppercase())));
        }
        Ok(StatementKind::Explain(mode, self.query()?))
    }

    fn setting(&mut self) -> Result<Property> {
        let mut key = self.bare_text("a setting")?;
        if self.engine == Engine::Spark && REDUCER_COUNTS.contains(&key.text.as_str()) {
            key.text = SHUFFLE_PARTITIONS.key.to_owned();
        }
        self.expect("=")?;
        Ok(Property {
            key,
            value: self.bare_text("a value")?,
        })
    }

    /// One side of a SET: a string, or else the raw text up to the next `=`, `;` or line.
    fn bare_text(&mut self, wanted: &str) -> Result<Name> {
        if self.peek().kind == TokenKind::String {
            return self.string();
        }
        let start = self.peek().span;
        let in_text = |parser: &Self| {
            let same_line = !start.to(parser.peek().span).of(parser.sql).contains('\n');
            same_line && !parser.at("=") && !parser.at(";")
        };
        let first = self.position;
        while self.peek().kind != TokenKind::End && in_text(self) {
            self.advance();
        }
        if self.position == first {
            return Err(self.expected(wanted));
        }
        let span = self.since(start);
        Ok(Name {
            text: span.of(self.sql).trim_matches('`').to_owned(),
            span,
        })
    }

    pub(super) fn create(&mut self) -> Result<StatementKind> {
        let start = self.position;
        let mut existing = if self.eat("OR REPLACE") {
            IfExists::Replace
        } else {
            IfExists::Fail
        };
        let _ = self.eat("TEMP") || self.eat("TEMPORARY");
        self.refuse(&[
            "GLOBAL",
            "FUNCTION",
            "DATABASE",
            "SCHEMA",
            "CATALOG",
            "MATERIALIZED",
            "EXTERNAL",
        ])?;
        let is_view = self.eat("VIEW");
        if !is_view && !self.eat("TABLE") {
            return Err(self.expected("TABLE or VIEW"));
        }
        if self.eat("IF NOT EXISTS") {
            existing = IfExists::Keep;
        }
        let name = self.table_name()?;
        // Spark's `CREATE TEMP VIEW v (a INT) USING csv` declares a table.
        let names_only = self.at("(") && (self.is(2, ",") || self.is(2, ")"));
        if is_view && (names_only || !(self.at("(") || self.at("USING"))) {
            let columns = if names_only {
                self.list(Self::any_name)?
            } else {
                Vec::new()
            };
            self.expect("AS")?;
            return Ok(StatementKind::CreateView {
                name,
                columns,
                existing,
                query: self.query()?,
            });
        }
        let (columns, watermark, primary_key, not_null, read_only, options, partitioned_by, query) =
            Default::default();
        let mut table = CreateTable {
            name,
            existing,
            columns,
            watermark,
            primary_key,
            not_null,
            read_only,
            options,
            is_view,
            partitioned_by,
            query,
        };
        if self.at("(") {
            self.list(|parser| parser.table_element(&mut table))?;
        }
        self.table_options(&mut table)?;
        if self.tables.last().is_none_or(|(_, latest)| *latest < start) {
            self.tables.push((table.name.text.clone(), start));
        }
        Ok(StatementKind::CreateTable(Box::new(table)))
    }

    fn table_element(&mut self, table: &mut CreateTable) -> Result<()> {
        let flink = self.engine == Engine::Flink;
        if flink && self.eat("CONSTRAINT") {
            self.any_name()?;
        }
        if flink && self.eat("PRIMARY KEY") {
            let columns = self.list(Self::any_name)?;
            return self.primary_key(table, columns);
        }
        self.refuse(&["PRIMARY KEY", "CONSTRAINT"])?;
        if self.engine == Engine::Flink && self.eat("WATERMARK FOR") {
            let column = self.any_name()?;
            if table.watermark.is_some() {
                return Err(
                    Class::WeirInvalidQuery.at(column.span, "A table has at most one WATERMARK.")
                );
            }
            self.expect("AS")?;
            table.watermark = Some((column, self.expression()?));
            return Ok(());
        }
        let name = self.any_name()?;
        let definition = if self.engine == Engine::Flink && self.eat("AS") {
            ColumnDefinition::Computed(self.expression()?)
        } else {
            self.stored_column()?
        };
        if flink {
            self.column_clauses(table, &name)?;
        }
        self.refuse(&["METADATA", "PRIMARY KEY", "NOT NULL", "DEFAULT"])?;
        self.comment()?;
        table.columns.push((name, definition));
        Ok(())
    }

    /// A message's metadata, such as its Kafka timestamp, is given like any other column.
    fn column_clauses(&mut self, table: &mut CreateTable, column: &Name) -> Result<()> {
        table
            .not_null
            .extend((!self.eat("NULL") && self.eat("NOT NULL")).then(|| column.text.clone()));
        if self.eat("METADATA") {
            let key = if self.eat("FROM") {
                self.string()?
            } else {
                column.clone()
            };
            if key.text.starts_with("file.") {
                return Err(Error::unsupported("a file's metadata").at(key.span));
            }
            table
                .read_only
                .extend(self.eat("VIRTUAL").then(|| column.text.clone()));
        }
        if self.eat("PRIMARY KEY") {
            self.primary_key(table, vec![column.clone()])
        } else {
            Ok(())
        }
    }

    fn primary_key(&mut self, table: &mut CreateTable, columns: Vec<Name>) -> Result<()> {
        let refusal = |message: &str| Err(Class::WeirInvalidQuery.at(columns[0].span, message));
        if !table.primary_key.is_empty() {
            return refusal("A table has at most one PRIMARY KEY.");
        }
        if !self.eat("NOT ENFORCED") {
            return refusal(
                "Flink does not own the data, so it cannot check a key. Write NOT ENFORCED after \
                 it.",
            );
        }
        table.primary_key = columns;
        Ok(())
    }

    fn comment(&mut self) -> Result<()> {
        if self.eat("COMMENT") {
            self.string().map(drop)
        } else {
            Ok(())
        }
    }

    fn table_options(&mut self, table: &mut CreateTable) -> Result<()> {
        let named = |key: &str, span: Span| Name {
            text: key.to_owned(),
            span,
        };
        loop {
            self.comment()?;
            if self.engine == Engine::Flink && self.eat("LIKE") {
                self.copy_declaration(table)?;
                continue;
            }
            self.refuse(&[
                "CLUSTERED BY",
                "DISTRIBUTED",
                "LIKE",
                "STORED AS",
                "TBLPROPERTIES",
            ])?;
            let (span, engine) = (self.peek().span, self.engine);
            match engine {
                Engine::Spark if self.eat("AS") || self.at_query() => {
                    table.query = Some(self.query()?);
                    return Ok(());
                }
                Engine::Spark if self.eat("PARTITIONED BY") => {
                    table.partitioned_by = self.list(|parser| {
                        let name = parser.any_name()?;
                        if parser.peek().kind == TokenKind::Word {
                            table.columns.push((name.clone(), parser.stored_column()?));
                        }
                        Ok(name)
                    })?;
                }
                Engine::Flink if self.eat("PARTITIONED BY") => {
                    table.partitioned_by = self.list(Self::any_name)?
                }
                Engine::Flink if self.eat("WITH") => table.options.extend(self.list(Self::option)?),
                Engine::Spark if self.eat("OPTIONS") => {
                    table.options.extend(self.list(Self::spark_option)?)
                }
                Engine::Spark if self.eat("USING") => {
                    table.options.push(Property {
                        key: named("format", span),
                        value: self.any_name()?,
                    });
                }
                Engine::Spark if self.eat("LOCATION") => {
                    table.options.push(Property {
                        key: named("path", span),
                        value: self.string()?,
                    });
                }
                _ if self.at("AS") => {
                    return Err(self.unsupported("CREATE TABLE ... AS on a stream"));
                }
                _ => return Ok(()),
            }
        }
    }

    fn stored_column(&mut self) -> Result<ColumnDefinition> {
        let (data_type, length) = self.type_and_length()?;
        Ok(ColumnDefinition::Stored(data_type, length))
    }

    /// USING is kept as the option `format`, so an option of that name would replace it. Spark
    /// ignores such an option.
    fn spark_option(&mut self) -> Result<Property> {
        let option = self.option()?;
        if option.key.text.eq_ignore_ascii_case("format") {
            let message =
                "A table has no option `format`. Name the format with USING, as in `USING csv`.";
            return Err(Class::WeirInvalidQuery.at(option.key.span, message));
        }
        Ok(option)
    }

    fn option(&mut self) -> Result<Property> {
        if self.engine == Engine::Flink {
            let key = self.string()?;
            self.expect("=")?;
            return Ok(Property {
                key,
                value: self.string()?,
            });
        }
        let key = if self.peek().kind == TokenKind::String {
            self.string()?
        } else {
            self.any_name()?
        };
        self.eat("=");
        if self.at("TRUE") || self.at("FALSE") || self.peek().kind == TokenKind::Number {
            return Ok(Property {
                key,
                value: Name {
                    text: self.text().into(),
                    span: self.advance().span,
                },
            });
        }
        Ok(Property {
            key,
            value: self.string()?,
        })
    }
}
