//! CREATE TABLE and CREATE VIEW, which is where the two dialects differ most:
//!
//! ```text
//! Spark    CREATE TABLE t (k INT) USING csv OPTIONS (header true) LOCATION 'orders'
//! Flink    CREATE TABLE t (k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
//!            WITH ('connector' = 'kafka')
//! ```
//!
//! Both end up as a [`CreateTable`] with columns and a list of options.

use super::cursor::{DeclaredTable, Parser};
use crate::base::error::{Class, Error, Result};
use crate::base::lexer::TokenKind;
use crate::sql::ast::{ColumnDefinition, CreateTable, IfExists, Name, Property, StatementKind};

/// What can follow CREATE that Weir lacks.
const UNSUPPORTED_OBJECTS: [&str; 7] = [
    "GLOBAL",
    "FUNCTION",
    "DATABASE",
    "SCHEMA",
    "CATALOG",
    "MATERIALIZED",
    "EXTERNAL",
];

/// The clauses of a table that Weir lacks. It has LIKE only in Flink's dialect.
const UNSUPPORTED_CLAUSES: [&str; 5] = [
    "CLUSTERED BY",
    "DISTRIBUTED",
    "LIKE",
    "STORED AS",
    "TBLPROPERTIES",
];

impl Parser<'_> {
    /// `[OR REPLACE] [TEMPORARY] TABLE | VIEW [IF NOT EXISTS] name ...`, after CREATE.
    pub fn create(&mut self) -> Result<StatementKind> {
        let start = self.position();
        let mut existing = if self.eat("OR REPLACE") {
            IfExists::Replace
        } else {
            IfExists::Fail
        };
        self.eat_any(&["TEMP", "TEMPORARY"]);
        self.refuse(&UNSUPPORTED_OBJECTS)?;
        let is_view = self.eat("VIEW");
        if !is_view && !self.eat("TABLE") {
            return Err(self.expected("TABLE or VIEW"));
        }
        if self.eat("IF NOT EXISTS") {
            existing = IfExists::Keep;
        }
        let name = self.table_name()?;
        if is_view && !self.at_table_declaration() {
            let columns = self.optional_list(Self::name)?;
            self.expect("AS")?;
            let query = self.query()?;
            return Ok(StatementKind::CreateView {
                name,
                columns,
                existing,
                query,
            });
        }

        let mut table = CreateTable {
            is_view,
            ..CreateTable::named(name, existing)
        };
        self.optional_list(|parser| parser.table_element(&mut table))?;
        self.table_clauses(&mut table)?;
        // A LIKE has an earlier declaration read again, which must not be recorded twice.
        if self
            .declared_tables
            .last()
            .is_none_or(|latest| latest.start < start)
        {
            self.declared_tables.push(DeclaredTable {
                name: table.name.text.clone(),
                start,
            });
        }
        Ok(StatementKind::CreateTable(Box::new(table)))
    }

    /// Spark's `CREATE TEMP VIEW v (a INT) USING csv` declares a table. The columns of a real view
    /// have no types.
    fn at_table_declaration(&self) -> bool {
        let has_only_names = self.is_ahead(2, ",") || self.is_ahead(2, ")");
        self.at("USING") || (self.at("(") && !has_only_names)
    }

    /// One item between a table's parentheses: a column, or Flink's primary key or watermark.
    fn table_element(&mut self, table: &mut CreateTable) -> Result<()> {
        if self.is_flink() {
            // Nothing refers to a constraint by its name.
            self.optional("CONSTRAINT", Self::name)?;
            if self.eat("PRIMARY KEY") {
                let columns = self.list(Self::name)?;
                return self.primary_key(table, columns);
            }
            if self.eat("WATERMARK FOR") {
                return self.watermark(table);
            }
        }
        self.refuse(&["PRIMARY KEY", "CONSTRAINT"])?;

        let name = self.name()?;
        let definition = if self.is_flink() && self.eat("AS") {
            ColumnDefinition::Computed(self.expression()?)
        } else {
            self.stored_column()?
        };
        if self.is_flink() {
            self.flink_column_clauses(table, &name)?;
        }
        self.refuse(&["METADATA", "PRIMARY KEY", "NOT NULL", "DEFAULT"])?;
        self.optional("COMMENT", Self::string)?;
        table.columns.push((name, definition));
        Ok(())
    }

    fn stored_column(&mut self) -> Result<ColumnDefinition> {
        let (data_type, length) = self.type_and_length()?;
        Ok(ColumnDefinition::Stored(data_type, length))
    }

    /// `[NULL | NOT NULL] [METADATA [FROM 'key'] [VIRTUAL]] [PRIMARY KEY NOT ENFORCED]`.
    fn flink_column_clauses(&mut self, table: &mut CreateTable, column: &Name) -> Result<()> {
        if !self.eat("NULL") && self.eat("NOT NULL") {
            table.not_null.push(column.text.clone());
        }
        // A message's metadata, such as its Kafka timestamp, is stored like any other column here.
        if self.eat("METADATA") {
            let key = self
                .optional("FROM", Self::string)?
                .unwrap_or_else(|| column.clone());
            if key.text.starts_with("file.") {
                return Err(Error::unsupported("a file's metadata").at(key.span));
            }
            if self.eat("VIRTUAL") {
                table.read_only.push(column.text.clone());
            }
        }
        if self.eat("PRIMARY KEY") {
            self.primary_key(table, vec![column.clone()])?;
        }
        Ok(())
    }

    /// `NOT ENFORCED`, after a primary key of these `columns`.
    fn primary_key(&mut self, table: &mut CreateTable, columns: Vec<Name>) -> Result<()> {
        let span = columns[0].span;
        if !table.primary_key.is_empty() {
            return Err(Class::WeirInvalidQuery.at(span, "A table has at most one PRIMARY KEY."));
        }
        if !self.eat("NOT ENFORCED") {
            let message = "Flink does not own the data, so it cannot check a key. Write NOT \
                           ENFORCED after it.";
            return Err(Class::WeirInvalidQuery.at(span, message));
        }
        table.primary_key = columns;
        Ok(())
    }

    /// `column AS expression`, after WATERMARK FOR.
    fn watermark(&mut self, table: &mut CreateTable) -> Result<()> {
        let column = self.name()?;
        if table.watermark.is_some() {
            let message = "A table has at most one WATERMARK.";
            return Err(Class::WeirInvalidQuery.at(column.span, message));
        }
        table.watermark = Some((column, self.expression_after("AS")?));
        Ok(())
    }

    /// The clauses after a table's columns, in any order, and last Spark's `[AS] query`.
    fn table_clauses(&mut self, table: &mut CreateTable) -> Result<()> {
        loop {
            self.optional("COMMENT", Self::string)?;
            let has_clause = (self.is_spark() && self.spark_table_clause(table)?)
                || (self.is_flink() && self.flink_table_clause(table)?);
            if !has_clause {
                break;
            }
        }
        self.refuse(&UNSUPPORTED_CLAUSES)?;
        if self.is_spark() && (self.eat("AS") || self.at_query()) {
            table.query = Some(self.query()?);
        } else if self.at("AS") {
            return Err(self.unsupported("CREATE TABLE ... AS on a stream"));
        }
        Ok(())
    }

    /// Parses one clause, and returns whether there was one.
    fn spark_table_clause(&mut self, table: &mut CreateTable) -> Result<bool> {
        let keyword = self.here();
        if self.eat("PARTITIONED BY") {
            table.partitioned_by = self.list(|parser| {
                // A partition column that has a type is declared here, and not with the others.
                let name = parser.name()?;
                if parser.at_kind(TokenKind::Word) {
                    table.columns.push((name.clone(), parser.stored_column()?));
                }
                Ok(name)
            })?;
        } else if self.eat("OPTIONS") {
            table.options.extend(self.list(Self::spark_option)?);
        } else if self.eat("USING") {
            let key = Name::written_at(keyword, "format");
            table.options.push(Property {
                key,
                value: self.name()?,
            });
        } else if self.eat("LOCATION") {
            let key = Name::written_at(keyword, "path");
            table.options.push(Property {
                key,
                value: self.string()?,
            });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Parses one clause, and returns whether there was one.
    fn flink_table_clause(&mut self, table: &mut CreateTable) -> Result<bool> {
        if self.eat("LIKE") {
            self.like_clause(table)?;
        } else if self.eat("PARTITIONED BY") {
            table.partitioned_by = self.list(Self::name)?;
        } else if self.eat("WITH") {
            table.options.extend(self.list(Self::flink_option)?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `key [=] value`, where a key, a number or a Boolean needs no quotes.
    fn spark_option(&mut self) -> Result<Property> {
        let key = self.string_or(Self::name)?;
        self.eat("=");
        let value = if self.at_one_of("TRUE FALSE") || self.at_kind(TokenKind::Number) {
            let span = self.advance();
            Name::written_at(span, span.of(self.sql))
        } else {
            self.string()?
        };
        // USING is kept as the option `format`, which this would replace. Spark would ignore it.
        if key.text.eq_ignore_ascii_case("format") {
            let message =
                "A table has no option `format`. Name the format with USING, as in `USING csv`.";
            return Err(Class::WeirInvalidQuery.at(key.span, message));
        }
        Ok(Property { key, value })
    }

    /// `'key' = 'value'`.
    fn flink_option(&mut self) -> Result<Property> {
        let key = self.string()?;
        self.expect("=")?;
        Ok(Property {
            key,
            value: self.string()?,
        })
    }
}
