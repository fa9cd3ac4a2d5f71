//! The FROM clause: tables, subqueries, table functions and joins.

use super::Parser;
use crate::base::error::Result;
use crate::base::settings::Engine;
use crate::sql::ast::{
    Alias, Argument, ArgumentValue, JoinKind, JoinOn, Name, Query, TableKind, TableReference,
};
use crate::sql::lexer::TokenKind;

const JOINS: [(&str, JoinKind); 9] = [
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

impl Parser<'_> {
    pub(super) fn joined_tables(&mut self) -> Result<TableReference> {
        self.nested(|parser| {
            let mut left = parser.table()?;
            loop {
                left = parser.pivots(left)?;
                let natural = parser.eat("NATURAL");
                let Some(kind) = parser.join_kind() else {
                    return if natural {
                        Err(parser.expected("JOIN"))
                    } else {
                        Ok(left)
                    };
                };
                parser.deepen()?;
                let right = Box::new(parser.table()?);
                let on = if natural {
                    JoinOn::Natural
                } else {
                    parser.join_on()?
                };
                let span = parser.since(left.span);
                left = TableReference {
                    kind: TableKind::Join {
                        left: Box::new(left),
                        right,
                        kind,
                        on,
                    },
                    alias: None,
                    span,
                };
            }
        })
    }

    fn join_kind(&mut self) -> Option<JoinKind> {
        let spark_only: &[_] = if self.engine == Engine::Spark {
            &SPARK_JOINS
        } else {
            &[]
        };
        let mut joins = JOINS
            .iter()
            .chain(spark_only)
            .chain(&[(",", JoinKind::Inner)]);
        joins
            .find(|(words, _)| self.eat(words))
            .map(|(_, kind)| *kind)
    }

    fn join_on(&mut self) -> Result<JoinOn> {
        Ok(if self.eat("ON") {
            JoinOn::Condition(self.expression()?)
        } else if self.eat("USING") {
            JoinOn::Using(self.list(Self::any_name)?)
        } else {
            JoinOn::Nothing
        })
    }

    /// Tells `((SELECT ...) a JOIN b)` from `((SELECT ...) UNION ...)`, by what follows the inner
    /// parenthesis.
    fn at_join_of_subquery(&self) -> bool {
        let mut leading = (0..).take_while(|&distance| self.is(distance, "(")).count();
        let (mut depth, mut distance) = (leading, leading);
        while leading > 1 && self.ahead(distance).kind != TokenKind::End {
            depth =
                depth + usize::from(self.is(distance, "(")) - usize::from(self.is(distance, ")"));
            distance += 1;
            if depth < leading {
                leading = depth;
                if !super::listed(
                    ") EXCEPT FETCH INTERSECT LIMIT MINUS OFFSET ORDER UNION",
                    self.ahead(distance).span.of(self.sql),
                ) {
                    return true;
                }
            }
        }
        false
    }

    pub(super) fn table(&mut self) -> Result<TableReference> {
        let start = self.peek().span;
        self.refuse(&["UNNEST ("])?;
        let kind = if self.at("LATERAL (") && self.engine == Engine::Spark {
            self.advance();
            TableKind::Lateral(Box::new(self.parenthesised(Self::query)?))
        } else if self.at("LATERAL") {
            return Err(self.unsupported("this form of LATERAL"));
        } else if self.at("VALUES") {
            let (body, span) = (self.values()?, self.since(start));
            TableKind::Query(Box::new(Query::of(body, span)))
        } else if self.at("( VALUES") && self.engine == Engine::Spark {
            // Spark also takes the alias inside: `(VALUES (1) AS t(a))`.
            let inner = self.parenthesised(Self::joined_tables)?;
            return Ok(TableReference {
                alias: self.alias()?.or(inner.alias),
                ..inner
            });
        } else if self.at("(") && self.at_query() && !self.at_join_of_subquery() {
            TableKind::Query(Box::new(self.parenthesised(Self::query)?))
        } else if self.at("(") {
            return self.parenthesised(Self::joined_tables);
        } else if self.at("TABLE (") {
            self.advance();
            self.parenthesised(Self::table_function)?
        } else if !self.at_name() {
            return Err(self.expected("a table"));
        } else if self.is(1, "(") {
            self.table_function()?
        } else {
            TableKind::Named(self.table_name()?)
        };
        let mut table = TableReference {
            kind,
            alias: None,
            span: self.since(start),
        };
        if self.peek().kind == TokenKind::Hint {
            return Err(self.unsupported("hints"));
        }
        let flink = self.engine == Engine::Flink;
        if flink && self.eat("FOR SYSTEM_TIME AS OF") {
            let kind = TableKind::AsOf(Box::new(table), self.expression()?);
            table = TableReference {
                kind,
                alias: None,
                span: self.since(start),
            };
        }
        table.alias = self.alias()?;
        if flink && self.eat("MATCH_RECOGNIZE") {
            let kind = TableKind::Recognize(
                Box::new(table),
                Box::new(self.parenthesised(Self::recognize)?),
            );
            table = TableReference {
                kind,
                span: self.since(start),
                alias: self.alias()?,
            };
        }
        self.refuse(&[
            "FOR SYSTEM_TIME",
            "MATCH_RECOGNIZE",
            "TABLESAMPLE",
            "LATERAL VIEW",
        ])?;
        Ok(table)
    }

    pub(super) fn table_name(&mut self) -> Result<Name> {
        if self.engine == Engine::Spark {
            let _ = self.eat("spark_catalog . default .") || self.eat("default .");
        }
        let name = self.any_name()?;
        if self.at(".") {
            Err(self.unsupported("databases and catalogs"))
        } else {
            Ok(name)
        }
    }

    pub(super) fn alias(&mut self) -> Result<Option<Alias>> {
        (self.eat("AS") || self.at_name())
            .then(|| self.name_and_columns())
            .transpose()
    }

    pub(super) fn name_and_columns(&mut self) -> Result<Alias> {
        let name = self.any_name()?;
        Ok(Alias {
            name,
            columns: if self.at("(") {
                self.list(Self::any_name)?
            } else {
                Vec::new()
            },
        })
    }

    fn table_function(&mut self) -> Result<TableKind> {
        let name = self.any_word()?;
        let has_none = self.engine == Engine::Spark && self.eat("( )");
        let arguments = if has_none {
            Vec::new()
        } else {
            self.list(Self::argument)?
        };
        Ok(TableKind::Function { name, arguments })
    }

    fn argument(&mut self) -> Result<Argument> {
        let name = self.is(1, "=>").then(|| self.any_name()).transpose()?;
        self.position += usize::from(name.is_some());
        let value = if self.eat("DESCRIPTOR") {
            ArgumentValue::Descriptor(self.parenthesised(Self::any_name)?)
        } else if self.eat("TABLE") || (self.at("(") && self.at_query()) {
            self.table_argument()?
        } else {
            ArgumentValue::Expr(self.expression()?)
        };
        Ok(Argument { name, value })
    }

    fn table_argument(&mut self) -> Result<ArgumentValue> {
        let start = self.peek().span;
        let kind = match self.at("(") {
            true => TableKind::Query(Box::new(self.parenthesised(Self::query)?)),
            false => TableKind::Named(self.table_name()?),
        };
        let table = TableReference {
            kind,
            alias: None,
            span: self.since(start),
        };
        let keys = match self.eat("PARTITION BY") {
            true if self.at("(") => self.list(Self::any_name)?,
            true => vec![self.any_name()?],
            false => Vec::new(),
        };
        Ok(ArgumentValue::Table(table, keys))
    }
}
