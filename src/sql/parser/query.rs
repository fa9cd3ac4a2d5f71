//! Queries: WITH, SELECT, VALUES, set operations, ORDER BY, LIMIT and subqueries.

use std::rc::Rc;

use super::Parser;
use crate::base::error::{Class, Error, Result, Span};
use crate::base::settings::Engine;
use crate::data::Direction;
use crate::sql::ast::{
    Alias, Comparison, ExprKind, Name, ParsedExpr, Query, QueryBody, Select, SelectItem,
    SetOperator, SubqueryKind,
};

impl Parser<'_> {
    /// Whether a query starts here, behind any number of opening parentheses.
    pub(super) fn at_query(&self) -> bool {
        let depth = (0..).take_while(|&distance| self.is(distance, "(")).count();
        ["SELECT", "WITH", "VALUES"]
            .iter()
            .any(|word| self.is(depth, word))
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let start = parser.peek().span;
            let is_recursive = parser.engine == Engine::Spark && parser.eat("WITH RECURSIVE");
            parser.refuse(&["WITH RECURSIVE"])?;
            let with = if is_recursive || parser.eat("WITH") {
                parser.comma_separated(Self::common_table)?
            } else {
                Vec::new()
            };
            let body = parser.set_operations(false)?;
            let mut query = Query {
                with,
                is_recursive,
                ..Query::of(body, start)
            };
            parser.arrangement(&mut query)?;
            query.limit = if parser.eat("LIMIT ALL") {
                None
            } else {
                parser.clause("LIMIT")?
            };
            query.offset = parser.clause("OFFSET")?;
            if parser.engine == Engine::Flink {
                parser.fetch(&mut query)?;
            } else if parser.at("| >") {
                return Err(parser.unsupported("the pipe operator `|>`"));
            }
            Ok(Query {
                span: parser.since(start),
                ..query
            })
        })
    }

    /// The standard's `OFFSET n ROWS FETCH FIRST n ROWS ONLY`, from after the offset.
    fn fetch(&mut self, query: &mut Query) -> Result<()> {
        let _ = query.offset.is_some() && (self.eat("ROWS") || self.eat("ROW"));
        if self.eat("FETCH FIRST") || self.eat("FETCH NEXT") {
            query.limit = Some(self.expression()?);
            let _ = self.eat("ROWS") || self.eat("ROW");
            self.expect("ONLY")?;
        }
        Ok(())
    }

    /// ORDER BY, or Spark's DISTRIBUTE BY and SORT BY, which CLUSTER BY is short for.
    fn arrangement(&mut self, query: &mut Query) -> Result<()> {
        let spark = self.engine == Engine::Spark;
        if spark && self.eat("CLUSTER BY") {
            query.distribute_by = self.comma_separated(Self::expression)?;
            query.order_by = query
                .distribute_by
                .iter()
                .map(|key| (key.clone(), Direction::ASCENDING))
                .collect();
            query.sorts_locally = true;
            return Ok(());
        }
        if spark && self.eat("DISTRIBUTE BY") {
            query.distribute_by = self.comma_separated(Self::expression)?;
        }
        query.sorts_locally = spark && self.eat("SORT BY");
        if query.sorts_locally || (query.distribute_by.is_empty() && self.eat("ORDER BY")) {
            query.order_by = self.comma_separated(Self::sort_key)?;
        }
        Ok(())
    }

    pub(super) fn clause(&mut self, keyword: &str) -> Result<Option<ParsedExpr>> {
        self.eat(keyword).then(|| self.expression()).transpose()
    }

    fn common_table(&mut self) -> Result<(Alias, Query)> {
        let alias = self.name_and_columns()?;
        self.expect("AS")?;
        Ok((alias, self.parenthesised(Self::query)?))
    }

    /// INTERSECT binds more tightly than UNION and EXCEPT.
    fn set_operations(&mut self, intersections: bool) -> Result<QueryBody> {
        let operators: &[(&str, SetOperator)] = match intersections {
            true => &[("INTERSECT", SetOperator::Intersect)],
            false => &[
                ("UNION", SetOperator::Union),
                ("EXCEPT", SetOperator::Except),
                ("MINUS", SetOperator::Except),
            ],
        };
        let operand = |parser: &mut Self| {
            if intersections {
                parser.body()
            } else {
                parser.set_operations(true)
            }
        };
        let mut body = operand(self)?;
        loop {
            let span = self.peek().span;
            let Some(&(_, operator)) = operators.iter().find(|(word, _)| self.eat(word)) else {
                return Ok(body);
            };
            self.deepen()?;
            let all = self.eat("ALL");
            let _ = all || self.eat("DISTINCT");
            body = QueryBody::Set {
                operator,
                sides: Box::new([body, operand(self)?]),
                all,
                span,
            };
        }
    }

    pub(super) fn subquery(
        &mut self,
        kind: SubqueryKind,
        args: Vec<ParsedExpr>,
        start: Span,
    ) -> Result<ParsedExpr> {
        let query = Rc::new(self.parenthesised(Self::query)?);
        self.node(ExprKind::Subquery(kind, query), args, start)
    }

    pub(super) fn in_subquery(
        &mut self,
        values: Vec<ParsedExpr>,
        negated: bool,
        start: Span,
    ) -> Result<ParsedExpr> {
        let test = self.subquery(SubqueryKind::In, values, start)?;
        self.negated_if(negated, test)
    }

    /// The rest of `(first, ...) IN ...` or `(first, ...) = (...)`, which are the only uses of a
    /// row that Weir has.
    pub(super) fn row_test(&mut self, first: ParsedExpr, start: Span) -> Result<ParsedExpr> {
        self.expect(",")?;
        let values = [vec![first], self.comma_separated(Self::expression)?].concat();
        self.expect(")")?;
        let negated = self.eat("NOT") || self.at("<>") || self.at("!=");
        let is_list = self.eat("IN");
        let rows = if is_list && self.at_query() {
            return self.in_subquery(values, negated, start);
        } else if is_list {
            self.list(|parser| parser.list(Self::expression))?
        } else if (self.at("= (")
            || (self.engine == Engine::Spark && (self.at("<> (") || self.at("!= ("))))
            && !self.is(2, "SELECT")
        {
            self.advance();
            vec![self.list(Self::expression)?]
        } else {
            return Err(Error::unsupported("rows as values").at(self.since(start)));
        };
        // Within Spark's structs, NULL equals NULL.
        let equal = if self.engine == Engine::Spark {
            Comparison::NullSafeEqual
        } else {
            Comparison::Equal
        };
        let same = |(a, b): (&ParsedExpr, ParsedExpr)| {
            self.node(ExprKind::CompareFields(equal), vec![a.clone(), b], start)
        };
        let same_row = |row: Vec<ParsedExpr>| match row.len() == values.len() {
            true => self.node(
                ExprKind::And,
                values.iter().zip(row).map(same).collect::<Result<_>>()?,
                start,
            ),
            false => {
                Err(Class::DatatypeMismatch.at(self.since(start), "These rows differ in length."))
            }
        };
        self.negated_if(
            negated,
            self.node(
                ExprKind::Or,
                rows.into_iter().map(same_row).collect::<Result<_>>()?,
                start,
            )?,
        )
    }

    fn body(&mut self) -> Result<QueryBody> {
        if self.eat("SELECT") {
            Ok(QueryBody::Select(Box::new(self.select()?)))
        } else if self.at("VALUES") {
            self.values()
        } else if self.at("(") {
            Ok(QueryBody::Nested(Box::new(
                self.parenthesised(Self::query)?,
            )))
        } else {
            Err(self.expected("SELECT"))
        }
    }

    pub(super) fn values(&mut self) -> Result<QueryBody> {
        self.expect("VALUES")?;
        let row = |parser: &mut Self| match parser.at("(") {
            true => parser.list(Self::expression),
            false => Ok(vec![parser.expression()?]),
        };
        self.comma_separated(row).map(QueryBody::Values)
    }

    fn select(&mut self) -> Result<Select> {
        let hints = self.hints()?;
        let distinct = self.eat("DISTINCT");
        let _ = distinct || self.eat("ALL");
        let items = self.select_items()?;
        let from = self.eat("FROM").then(|| self.joined_tables()).transpose()?;
        let filter = self.clause("WHERE")?;
        let mut group_by = Vec::new();
        let grouping_sets = if self.eat("GROUP BY") {
            self.group_by(&mut group_by)?
        } else {
            None
        };
        let having = self.clause("HAVING")?;
        let windows = if self.eat("WINDOW") {
            self.comma_separated(Self::named_window)?
        } else {
            Vec::new()
        };
        let qualify = self.clause("QUALIFY")?;
        Ok(Select {
            hints,
            distinct,
            items,
            from,
            filter,
            group_by,
            grouping_sets,
            having,
            windows,
            qualify,
        })
    }

    pub(super) fn select_items(&mut self) -> Result<Vec<SelectItem>> {
        self.comma_separated(Self::select_item)
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        let start = self.peek().span;
        if self.engine == Engine::Spark
            && self.at("FROM")
            && self.tokens[self.position - 1].span.of(self.sql) == ","
        {
            return Err(
                Class::TrailingCommaInSelect.at(start, "There is a comma too many before FROM.")
            );
        }
        if self.at_star() {
            let (table, except) = self.star()?;
            return Ok(SelectItem::Star {
                table,
                except,
                span: self.since(start),
            });
        }
        // A call without parentheses names its column, as a column would.
        let word = self.at_bare_call().then(|| Name {
            text: self.text().into(),
            span: start,
        });
        let expr = self.expression()?;
        if self.engine == Engine::Spark && self.at("AS (") {
            return Err(self.unsupported("functions that give several columns"));
        }
        let alias = self.column_alias()?.or(word.filter(|_| expr.span == start));
        Ok(SelectItem::Expr { expr, alias })
    }

    pub(super) fn at_star(&self) -> bool {
        self.at("*") || (self.is(1, ".") && self.is(2, "*"))
    }

    /// The table before a star, and the columns that it leaves out.
    pub(super) fn star(&mut self) -> Result<(Option<Name>, Vec<Name>)> {
        let qualified = !self.at("*");
        let table = qualified.then(|| self.any_name()).transpose()?;
        self.position += if qualified { 2 } else { 1 };
        let excepts = self.engine == Engine::Spark && self.at("EXCEPT (") && !self.is(2, "SELECT");
        let except = if excepts && self.eat("EXCEPT") {
            self.list(Self::any_name)?
        } else {
            Vec::new()
        };
        Ok((table, except))
    }

    pub(super) fn column_alias(&mut self) -> Result<Option<Name>> {
        (self.eat("AS") || self.at_name())
            .then(|| self.any_name())
            .transpose()
    }

    pub(super) fn sort_key(&mut self) -> Result<(ParsedExpr, Direction)> {
        let key = self.expression()?;
        let descending = self.eat("DESC");
        let _ = descending || self.eat("ASC");
        let nulls_first = self.eat("NULLS FIRST") || (!self.eat("NULLS LAST") && !descending);
        Ok((
            key,
            Direction {
                descending,
                nulls_first,
            },
        ))
    }
}
