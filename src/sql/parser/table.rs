//! The FROM clause: tables, subqueries, table functions and joins.
//!
//! All joins have the same precedence and associate to the left, and a comma is just an inner join
//! without a condition. So `a, b JOIN c` is `(a, b) JOIN c`.

use super::cursor::Parser;
use crate::base::error::{Result, Span};
use crate::base::lexer::TokenKind;
use crate::sql::ast::{
    Alias, Argument, ArgumentValue, JoinKind, JoinOn, Name, Query, TableKind, TableReference,
};
use crate::sql::keywords::is_listed;

const JOINS: [(&str, JoinKind); 10] = [
    (",", JoinKind::Inner),
    ("JOIN", JoinKind::Inner),
    ("INNER JOIN", JoinKind::Inner),
    ("CROSS JOIN", JoinKind::Cross),
    ("LEFT JOIN", JoinKind::LeftOuter),
    ("LEFT OUTER JOIN", JoinKind::LeftOuter),
    ("RIGHT JOIN", JoinKind::RightOuter),
    ("RIGHT OUTER JOIN", JoinKind::RightOuter),
    ("FULL JOIN", JoinKind::FullOuter),
    ("FULL OUTER JOIN", JoinKind::FullOuter),
];

const SPARK_JOINS: [(&str, JoinKind); 4] = [
    ("LEFT SEMI JOIN", JoinKind::LeftSemi),
    ("SEMI JOIN", JoinKind::LeftSemi),
    ("LEFT ANTI JOIN", JoinKind::LeftAnti),
    ("ANTI JOIN", JoinKind::LeftAnti),
];

/// What can follow a query in parentheses, if that is part of a larger query.
const QUERY_CONTINUATIONS: &str = ") EXCEPT FETCH INTERSECT LIMIT MINUS OFFSET ORDER UNION";

impl Parser<'_> {
    /// `table {[NATURAL] kind JOIN table [ON condition | USING (columns)]}`.
    pub fn joined_tables(&mut self) -> Result<TableReference> {
        self.nested(|parser| {
            let mut left = parser.table()?;
            loop {
                left = parser.pivots(left)?;
                let is_natural = parser.eat("NATURAL");
                let kind = match parser.join_kind() {
                    Some(kind) => kind,
                    None if is_natural => return Err(parser.expected("JOIN")),
                    None => return Ok(left),
                };
                parser.deepen()?;
                let right = parser.table()?;
                let on = if is_natural {
                    JoinOn::Natural
                } else {
                    parser.join_on()?
                };
                let start = left.span;
                let join = TableKind::Join {
                    left: Box::new(left),
                    right: Box::new(right),
                    kind,
                    on,
                };
                left = parser.table_since(start, join);
            }
        })
    }

    fn join_kind(&mut self) -> Option<JoinKind> {
        match self.eat_choice(&JOINS) {
            None if self.is_spark() => self.eat_choice(&SPARK_JOINS),
            kind => kind,
        }
    }

    fn join_on(&mut self) -> Result<JoinOn> {
        if self.eat("ON") {
            Ok(JoinOn::Condition(self.expression()?))
        } else if self.eat("USING") {
            Ok(JoinOn::Using(self.list(Self::name)?))
        } else {
            Ok(JoinOn::Nothing)
        }
    }

    /// One operand of a join, with its alias.
    pub fn table(&mut self) -> Result<TableReference> {
        let start = self.here();
        if self.is_spark() && self.at("( VALUES") {
            // Spark also takes the alias inside: `(VALUES (1) AS t(a))`.
            let inner = self.parenthesized(Self::joined_tables)?;
            return Ok(TableReference {
                alias: self.alias()?.or(inner.alias),
                ..inner
            });
        }
        if self.at("(") && (!self.at_query() || self.at_join_of_subquery()) {
            return self.parenthesized(Self::joined_tables);
        }

        let kind = self.table_source()?;
        let mut table = self.table_since(start, kind);
        if self.at_kind(TokenKind::Hint) {
            return Err(self.unsupported("hints"));
        }
        if self.is_flink() && self.eat("FOR SYSTEM_TIME AS OF") {
            let time = self.expression()?;
            table = self.table_since(start, TableKind::AsOf(Box::new(table), time));
        }
        table.alias = self.alias()?;
        if self.is_flink() && self.eat("MATCH_RECOGNIZE") {
            let clause = self.parenthesized(Self::match_recognize)?;
            table = self.table_since(
                start,
                TableKind::Recognize(Box::new(table), Box::new(clause)),
            );
            table.alias = self.alias()?;
        }
        self.refuse(&[
            "FOR SYSTEM_TIME",
            "MATCH_RECOGNIZE",
            "TABLESAMPLE",
            "LATERAL VIEW",
        ])?;
        Ok(table)
    }

    /// `name | [LATERAL] (query) | VALUES ... | function(...) | TABLE(function(...))`.
    fn table_source(&mut self) -> Result<TableKind> {
        let start = self.here();
        self.refuse(&["UNNEST ("])?;
        if self.is_spark() && self.at("LATERAL (") {
            self.advance();
            Ok(TableKind::Lateral(Box::new(
                self.parenthesized(Self::query)?,
            )))
        } else if self.at("LATERAL") {
            Err(self.unsupported("this form of LATERAL"))
        } else if self.at("VALUES") {
            let body = self.values()?;
            Ok(TableKind::Query(Box::new(Query::of(
                body,
                self.since(start),
            ))))
        } else if self.at("(") {
            Ok(TableKind::Query(Box::new(self.parenthesized(Self::query)?)))
        } else if self.at("TABLE (") {
            self.advance();
            self.parenthesized(Self::table_function)
        } else if !self.at_name() {
            Err(self.expected("a table"))
        } else if self.is_ahead(1, "(") {
            self.table_function()
        } else {
            Ok(TableKind::Named(self.table_name()?))
        }
    }

    /// A table without an alias, which reaches from `start` to the token that was consumed last.
    pub fn table_since(&self, start: Span, kind: TableKind) -> TableReference {
        TableReference {
            kind,
            alias: None,
            span: self.since(start),
        }
    }

    /// Tells the join `((SELECT ...) a JOIN b)` from the query `((SELECT ...) UNION ...)`, by what
    /// follows as each of the inner parentheses closes.
    fn at_join_of_subquery(&self) -> bool {
        let opened = self.opening_parentheses();
        let mut distance = opened;
        for _ in 1..opened {
            let Some(closing) = self.find_unnested(distance, &[")"]) else {
                return false;
            };
            distance = closing + 1;
            if !is_listed(QUERY_CONTINUATIONS, self.text_ahead(distance)) {
                return true;
            }
        }
        false
    }

    /// Weir has one database, so a name may be qualified only by Spark's default one.
    pub fn table_name(&mut self) -> Result<Name> {
        if self.is_spark() {
            self.eat_any(&["spark_catalog . default .", "default ."]);
        }
        let name = self.name()?;
        if self.at(".") {
            return Err(self.unsupported("databases and catalogs"));
        }
        Ok(name)
    }

    /// `[[AS] name [(columns)]]`.
    pub fn alias(&mut self) -> Result<Option<Alias>> {
        if self.eat("AS") || self.at_name() {
            self.name_and_columns().map(Some)
        } else {
            Ok(None)
        }
    }

    pub fn name_and_columns(&mut self) -> Result<Alias> {
        let name = self.name()?;
        let columns = self.optional_list(Self::name)?;
        Ok(Alias { name, columns })
    }

    fn table_function(&mut self) -> Result<TableKind> {
        let name = self.word()?;
        let arguments = if self.is_spark() && self.eat("( )") {
            Vec::new()
        } else {
            self.list(Self::argument)?
        };
        Ok(TableKind::Function { name, arguments })
    }

    /// `[name =>] DESCRIPTOR(column) | TABLE table | (query) | expression`.
    fn argument(&mut self) -> Result<Argument> {
        let mut name = None;
        if self.is_ahead(1, "=>") {
            name = Some(self.name()?);
            self.advance();
        }
        let value = if self.eat("DESCRIPTOR") {
            ArgumentValue::Descriptor(self.parenthesized(Self::name)?)
        } else if self.eat("TABLE") || (self.at("(") && self.at_query()) {
            self.table_argument()?
        } else {
            ArgumentValue::Expr(self.expression()?)
        };
        Ok(Argument { name, value })
    }

    /// `name | (query)`, and then `[PARTITION BY columns]`.
    fn table_argument(&mut self) -> Result<ArgumentValue> {
        let start = self.here();
        let kind = if self.at("(") {
            TableKind::Query(Box::new(self.parenthesized(Self::query)?))
        } else {
            TableKind::Named(self.table_name()?)
        };
        let table = self.table_since(start, kind);
        let keys = if self.eat("PARTITION BY") {
            self.one_or_list(Self::name)?
        } else {
            Vec::new()
        };
        Ok(ArgumentValue::Table(table, keys))
    }
}
