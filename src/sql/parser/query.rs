//! Queries, which are the clearest example of recursive descent here. Each line of this grammar is
//! a method:
//!
//! ```text
//! query          = [WITH ...] unions [ORDER BY ...] [LIMIT n] [OFFSET n]
//! unions         = intersections {UNION | EXCEPT intersections}
//! intersections  = query_term {INTERSECT query_term}
//! query_term     = select | VALUES ... | "(" query ")"
//! select         = SELECT items [FROM ...] [WHERE ...] [GROUP BY ...] [HAVING ...] ...
//! ```
//!
//! INTERSECT binds more tightly than UNION because it is one rule further down.

use super::cursor::Parser;
use crate::base::error::{Class, Result};
use crate::data::Direction;
use crate::sql::ast::{Alias, Name, ParsedExpr, Query, QueryBody, Select, SelectItem, SetOperator};
use crate::sql::keywords::is_listed;

impl Parser<'_> {
    /// Whether a query starts here, behind any number of opening parentheses.
    pub fn at_query(&self) -> bool {
        is_listed(
            "SELECT WITH VALUES",
            self.text_ahead(self.opening_parentheses()),
        )
    }

    pub fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let start = parser.here();
            let is_recursive = parser.is_spark() && parser.eat("WITH RECURSIVE");
            parser.refuse(&["WITH RECURSIVE"])?;
            let mut with = Vec::new();
            if is_recursive || parser.eat("WITH") {
                with = parser.comma_separated(Self::common_table_expression)?;
            }
            let body = parser.unions()?;
            let mut query = Query {
                with,
                is_recursive,
                ..Query::of(body, start)
            };
            parser.ordering(&mut query)?;
            parser.limit_and_offset(&mut query)?;
            if !parser.is_flink() && parser.at("| >") {
                return Err(parser.unsupported("the pipe operator `|>`"));
            }
            query.span = parser.since(start);
            Ok(query)
        })
    }

    /// `name [(columns)] AS (query)`.
    fn common_table_expression(&mut self) -> Result<(Alias, Query)> {
        let alias = self.name_and_columns()?;
        self.expect("AS")?;
        Ok((alias, self.parenthesized(Self::query)?))
    }

    /// `ORDER BY keys`, or Spark's `[DISTRIBUTE BY keys] [SORT BY keys]`. `CLUSTER BY keys` is
    /// short for both of those with the same keys.
    fn ordering(&mut self, query: &mut Query) -> Result<()> {
        if self.is_spark() {
            if self.eat("CLUSTER BY") {
                let keys = self.comma_separated(Self::expression)?;
                query.order_by = keys
                    .iter()
                    .map(|key| (key.clone(), Direction::ASCENDING))
                    .collect();
                query.distribute_by = keys;
                query.sorts_locally = true;
                return Ok(());
            }
            query.distribute_by = self.optional_items("DISTRIBUTE BY", Self::expression)?;
            query.order_by = self.optional_items("SORT BY", Self::sort_key)?;
            query.sorts_locally = !query.order_by.is_empty();
        }
        if query.distribute_by.is_empty() && !query.sorts_locally {
            query.order_by = self.optional_items("ORDER BY", Self::sort_key)?;
        }
        Ok(())
    }

    /// `expression [ASC | DESC] [NULLS FIRST | NULLS LAST]`. By default, NULL is the least value.
    pub fn sort_key(&mut self) -> Result<(ParsedExpr, Direction)> {
        let key = self.expression()?;
        let descending = self
            .eat_choice(&[("DESC", true), ("ASC", false)])
            .unwrap_or(false);
        let placements = [("NULLS FIRST", true), ("NULLS LAST", false)];
        let nulls_first = self.eat_choice(&placements).unwrap_or(!descending);
        Ok((
            key,
            Direction {
                descending,
                nulls_first,
            },
        ))
    }

    /// `[LIMIT n | LIMIT ALL] [OFFSET n]`. Flink also has the standard's
    /// `[OFFSET n ROWS] [FETCH FIRST n ROWS ONLY]`.
    fn limit_and_offset(&mut self, query: &mut Query) -> Result<()> {
        if !self.eat("LIMIT ALL") {
            query.limit = self.optional_expression("LIMIT")?;
        }
        query.offset = self.optional_expression("OFFSET")?;
        if !self.is_flink() {
            return Ok(());
        }
        if query.offset.is_some() {
            self.eat_any(&["ROWS", "ROW"]);
        }
        if self.eat_any(&["FETCH FIRST", "FETCH NEXT"]) {
            query.limit = Some(self.expression()?);
            self.eat_any(&["ROWS", "ROW"]);
            self.expect("ONLY")?;
        }
        Ok(())
    }

    fn unions(&mut self) -> Result<QueryBody> {
        let operators = [
            ("UNION", SetOperator::Union),
            ("EXCEPT", SetOperator::Except),
            ("MINUS", SetOperator::Except),
        ];
        self.set_operations(&operators, Self::intersections)
    }

    fn intersections(&mut self) -> Result<QueryBody> {
        self.set_operations(&[("INTERSECT", SetOperator::Intersect)], Self::query_term)
    }

    /// `operand {operator [ALL | DISTINCT] operand}`. The loop makes them associate to the left.
    fn set_operations(
        &mut self,
        operators: &[(&str, SetOperator)],
        operand: fn(&mut Self) -> Result<QueryBody>,
    ) -> Result<QueryBody> {
        let mut left = operand(self)?;
        while let Some(operator) = self.eat_choice(operators) {
            let span = self.previous();
            self.deepen()?;
            let all = self
                .eat_choice(&[("ALL", true), ("DISTINCT", false)])
                .unwrap_or(false);
            let right = operand(self)?;
            left = QueryBody::Set {
                operator,
                sides: Box::new([left, right]),
                all,
                span,
            };
        }
        Ok(left)
    }

    fn query_term(&mut self) -> Result<QueryBody> {
        if self.at("SELECT") {
            Ok(QueryBody::Select(Box::new(self.select()?)))
        } else if self.at("VALUES") {
            self.values()
        } else if self.at("(") {
            Ok(QueryBody::Nested(Box::new(
                self.parenthesized(Self::query)?,
            )))
        } else {
            Err(self.expected("SELECT"))
        }
    }

    /// `VALUES row, ...`, where a row of one value needs no parentheses.
    pub fn values(&mut self) -> Result<QueryBody> {
        self.expect("VALUES")?;
        let rows = self.comma_separated(|parser| parser.one_or_list(Self::expression))?;
        Ok(QueryBody::Values(rows))
    }

    fn select(&mut self) -> Result<Select> {
        self.expect("SELECT")?;
        let hints = self.hints()?;
        let distinct = self
            .eat_choice(&[("DISTINCT", true), ("ALL", false)])
            .unwrap_or(false);
        let items = self.select_items()?;
        let from = self.optional("FROM", Self::joined_tables)?;
        let filter = self.optional_expression("WHERE")?;
        let grouping = self
            .optional("GROUP BY", Self::group_by)?
            .unwrap_or_default();
        let having = self.optional_expression("HAVING")?;
        let windows = self.optional_items("WINDOW", Self::named_window)?;
        let qualify = self.optional_expression("QUALIFY")?;
        Ok(Select {
            hints,
            distinct,
            items,
            from,
            filter,
            group_by: grouping.keys,
            grouping_sets: grouping.sets,
            having,
            windows,
            qualify,
        })
    }

    pub fn select_items(&mut self) -> Result<Vec<SelectItem>> {
        self.comma_separated(Self::select_item)
    }

    /// `[table.]* | expression [[AS] alias]`.
    fn select_item(&mut self) -> Result<SelectItem> {
        let start = self.here();
        if self.is_spark() && self.at("FROM") && self.previous().of(self.sql) == "," {
            let message = "There is a comma too many before FROM.";
            return Err(Class::TrailingCommaInSelect.at(start, message));
        }
        if self.at_star() {
            let (table, except) = self.star()?;
            return Ok(SelectItem::Star {
                table,
                except,
                span: self.since(start),
            });
        }

        let starts_with_bare_call = self.at_bare_call();
        let expr = self.expression()?;
        if self.is_spark() && self.at("AS (") {
            return Err(self.unsupported("functions that give several columns"));
        }
        let mut alias = self.column_alias()?;
        // A call without parentheses names its column, as a column would.
        if alias.is_none() && starts_with_bare_call && expr.span == start {
            alias = Some(Name::written_at(start, start.of(self.sql)));
        }
        Ok(SelectItem::Expr { expr, alias })
    }

    pub fn at_star(&self) -> bool {
        self.at("*") || (self.is_ahead(1, ".") && self.is_ahead(2, "*"))
    }

    /// `[table.]* [EXCEPT (columns)]`. Returns the table, and the columns to leave out.
    pub fn star(&mut self) -> Result<(Option<Name>, Vec<Name>)> {
        let mut table = None;
        if !self.eat("*") {
            table = Some(self.name()?);
            self.expect(". *")?;
        }
        // `SELECT * EXCEPT (SELECT ...)` is a set operation instead.
        let mut except = Vec::new();
        if self.is_spark() && self.at("EXCEPT (") && !self.is_ahead(2, "SELECT") {
            self.advance();
            except = self.list(Self::name)?;
        }
        Ok((table, except))
    }

    /// `[[AS] name]`.
    pub fn column_alias(&mut self) -> Result<Option<Name>> {
        if self.eat("AS") || self.at_name() {
            self.name().map(Some)
        } else {
            Ok(None)
        }
    }
}
