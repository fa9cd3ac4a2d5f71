//! The FROM clause: tables, views and joins, and the names that they bring into scope.

use std::rc::Rc;

use super::Analyzer;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::sorting::Sorting;
use crate::data::{DataType, Field};
use crate::expr::{Attribute, Comparison, Expr, Named, typing};
use crate::plan::catalog::RelationDefinition;
use crate::plan::{Join, JoinKind, Node, Plan, Table, TemporalJoin};
use crate::sql::ast::{self, ColumnDefinition, CreateTable, JoinOn, Name, TableKind};

type Relation = (Rc<Plan>, NameScope);

impl<'a> Analyzer<'a> {
    pub(super) fn table(&mut self, table: &'a ast::TableReference) -> Result<Relation> {
        let (plan, scope) = self.nested(table.span, |this| {
            let (plan, name) = match &table.kind {
                TableKind::Named(name) => (this.named_table(name)?, Some(name.text.as_str())),
                TableKind::Query(query) | TableKind::Lateral(query) => (this.query(query)?, None),
                TableKind::Function { name, arguments } => {
                    (this.table_function(name, arguments)?.at(table.span), None)
                }
                TableKind::Pivot(input, pivot) => {
                    let (input, scope) = this.table(input)?;
                    (this.pivot(&input, &scope, pivot)?, None)
                }
                TableKind::Unpivot(input, unpivot) => {
                    let (input, scope) = this.table(input)?;
                    (this.unpivot(&input, &scope, unpivot)?, None)
                }
                TableKind::Recognize(input, clause) => {
                    let (input, scope) = this.table(input)?;
                    (this.recognize(&input, &scope, clause)?.at(table.span), None)
                }
                TableKind::AsOf(versions, _) => return this.table(versions),
                TableKind::Join {
                    left,
                    right,
                    kind,
                    on,
                } => {
                    let (left, around) = (this.first_table(left)?, this.outer.clone());
                    if let TableKind::Lateral(_) = right.kind {
                        this.outer = Some(Rc::new(NameScope {
                            outer: around.clone(),
                            ..left.1.clone()
                        }));
                    }
                    let joined = this.table(right);
                    this.outer = around;
                    return this.join(
                        [left, joined?],
                        *kind,
                        on,
                        table,
                        matches!(right.kind, TableKind::Lateral(_)),
                    );
                }
            };
            let scope = NameScope::new(name, &plan.output);
            Ok((plan, scope))
        })?;
        let Some(alias) = &table.alias else {
            return Ok((plan, scope));
        };
        let plan = aliased(&self.renamed(&plan, &alias.columns)?, &alias.name.text);
        let scope = NameScope::new(Some(&alias.name.text), &plan.output);
        Ok((plan, scope))
    }

    /// A table that has none to its left.
    pub(super) fn first_table(&mut self, table: &'a ast::TableReference) -> Result<Relation> {
        let message = "FOR SYSTEM_TIME AS OF belongs on the right side of a join.";
        if let TableKind::AsOf(..) = table.kind {
            Err(Class::WeirInvalidQuery.at(table.span, message))
        } else {
            self.table(table)
        }
    }

    pub(super) fn named_table(&mut self, name: &Name) -> Result<Rc<Plan>> {
        let entry = self.catalog.require(self.dialect, name)?;
        entry.is_used.set(true);
        let plan = match &entry.definition {
            RelationDefinition::Table { create, loaded } => {
                let table = self.contents(create, loaded)?;
                self.scan(create, table)?
            }
            RelationDefinition::Rows { fields, rows } => {
                let column = |it: &Field| Attribute {
                    length: it.length,
                    ..self.new_column(&it.name, it.data_type)
                };
                let output = fields.iter().map(column).collect();
                Plan::with_output(Node::Values(rows.clone()), Vec::new(), output)
            }
            RelationDefinition::Stream { pipeline, .. } => self.stream_table(name, pipeline)?,
            RelationDefinition::State { position, fields } => self.state_table(*position, fields),
            RelationDefinition::View {
                columns,
                query,
                catalog,
            } => {
                let here = std::mem::replace(
                    &mut self.catalog,
                    catalog.as_ref().unwrap_or(&self.declared).clone(),
                );
                let around = self.outer.take();
                let plan = self.query(query);
                (self.catalog, self.outer) = (here, around);
                self.renamed(&plan?, columns)?
            }
        };
        Ok(aliased(&plan, &entry.name.text))
    }

    fn scan(&mut self, create: &'a CreateTable, table: Rc<Table>) -> Result<Rc<Plan>> {
        let is_upsert = table.feed.as_ref().is_some_and(|feed| feed.is_upsert);
        let rows = self.declared_columns(create, table)?;
        Ok(if is_upsert {
            self.latest_of_each_key(rows, &create.primary_key)
        } else {
            rows
        })
    }

    /// A table's stored columns, then its computed ones, then its watermark.
    fn declared_columns(&mut self, create: &'a CreateTable, table: Rc<Table>) -> Result<Rc<Plan>> {
        let stored: Vec<Attribute> = table
            .fields
            .iter()
            .map(|it| Attribute {
                length: it.length,
                ..self.new_column(&it.name, it.data_type)
            })
            .collect();
        let scope = NameScope::new(None, &stored);
        let name = Some(table.name.as_str().into());
        let scan = Plan::with_output(
            Node::Scan(table, (0..stored.len()).collect()),
            Vec::new(),
            stored,
        );
        let mut plan = Rc::new(Plan {
            source_name: name,
            ..Rc::unwrap_or_clone(scan)
        });

        if create
            .columns
            .iter()
            .any(|(_, definition)| matches!(definition, ColumnDefinition::Computed(_)))
        {
            let item = |(name, definition): &'a (Name, ColumnDefinition)| match definition {
                ColumnDefinition::Stored(..) => {
                    Ok(Named::same(&scope.require(self.dialect, name)?))
                }
                ColumnDefinition::Computed(syntax) => {
                    let expr = self.expr(
                        syntax,
                        &mut ExpressionContext::row(
                            &scope,
                            Class::WeirInvalidQuery,
                            "a computed column",
                        ),
                    )?;
                    Ok(self.named(&name.text, expr))
                }
            };
            plan = plan.then(Node::Project(
                create.columns.iter().map(item).collect::<Result<_>>()?,
            ));
        }

        let Some((column, syntax)) = &create.watermark else {
            return Ok(plan);
        };
        let scope = NameScope::new(None, &plan.output);
        let time = scope.require(self.dialect, column)?;
        let expr = self.expr(
            syntax,
            &mut ExpressionContext::row(&scope, Class::WeirInvalidQuery, "a WATERMARK"),
        )?;
        for (data_type, span) in [(time.data_type, column.span), (expr.data_type, syntax.span)] {
            if !matches!(
                data_type,
                DataType::Timestamp(..=3) | DataType::Instant(..=3)
            ) {
                let found = self.dialect.sql_type(data_type);
                let message = format!(
                    "A watermark needs a TIMESTAMP(3) or TIMESTAMP_LTZ(3), and this is a {found}."
                );
                return Err(Class::DatatypeMismatch.at(span, message));
            }
        }
        Ok(plan.then(Node::Watermark { time, expr }).at(column.span))
    }

    fn join(
        &mut self,
        sides: [Relation; 2],
        kind: JoinKind,
        on: &'a JoinOn,
        table: &'a ast::TableReference,
        is_lateral: bool,
    ) -> Result<Relation> {
        let [(left, left_scope), (right, right_scope)] = sides;
        let both = NameScope {
            entries: [left_scope.entries.clone(), right_scope.entries.clone()].concat(),
            outer: self.outer.clone(),
        };
        let shared: Vec<Name> = match on {
            JoinOn::Using(names) => names.clone(),
            JoinOn::Natural => {
                let names = left_scope.star(self.dialect, None).map(|column| Name {
                    text: column.name.to_string(),
                    span: table.span,
                });
                names
                    .filter(|name| !matches!(right_scope.find(self.dialect, None, name), Ok(None)))
                    .collect()
            }
            _ => Vec::new(),
        };
        let key = |scope: &NameScope, name: &Name| {
            let missing = || {
                Class::UnresolvedUsingColumnForJoin
                    .at(name.span, format!("`{}` is not on both sides.", name.text))
            };
            scope.find(self.dialect, None, name)?.ok_or_else(missing)
        };
        let pairs = shared
            .iter()
            .map(|name| Ok([key(&left_scope, name)?, key(&right_scope, name)?]));
        let pairs = pairs.collect::<Result<Vec<[Attribute; 2]>>>()?;
        let condition = match on {
            JoinOn::Condition(condition) => Some(self.condition(condition, &both, "ON")?),
            _ => {
                let equal = |[a, b]: &[Attribute; 2]| {
                    typing::compare(self.dialect, Comparison::Equal, a.expr(), b.expr())
                };
                Expr::conjunction(pairs.iter().map(equal).collect::<Result<_>>()?)
            }
        };
        if is_lateral && !(kind.is_inner() || kind == JoinKind::LeftOuter) {
            return Err(
                Class::WeirInvalidQuery.error("LATERAL takes only an inner, cross or left join.")
            );
        }
        let join = Join {
            is_lateral,
            ..Join::new(kind, condition)
        };
        let node = match &table.kind {
            TableKind::Join {
                right: versions, ..
            } if let TableKind::AsOf(_, time) = &versions.kind => {
                Node::TemporalJoin(TemporalJoin {
                    time: self.as_of(time, &left_scope, kind)?,
                    version_time: right.event_time(),
                    join,
                })
            }
            _ => Node::Join(join),
        };
        let plan = Plan::new(node, vec![left, right]).at(table.span);
        self.merge_keys(
            plan,
            if kind.only_tests() { left_scope } else { both },
            kind,
            &pairs,
        )
    }

    fn as_of(
        &mut self,
        time: &'a ast::ParsedExpr,
        left: &NameScope,
        kind: JoinKind,
    ) -> Result<Attribute> {
        let refusal = |message: &str| Class::WeirInvalidQuery.at(time.span, message);
        if !kind.is_inner() && kind != JoinKind::LeftOuter {
            return Err(refusal(
                "A temporal join is an inner or a left join: only a left row says which version \
                 to read.",
            ));
        }
        let time = self.expr(
            time,
            &mut ExpressionContext::row(left, Class::WeirInvalidQuery, "AS OF"),
        )?;
        time.as_column().cloned().ok_or_else(|| {
            refusal("AS OF takes the event time or the processing time of the left table.")
        })
    }

    /// USING shows each pair of keys as one column, ahead of the others.
    fn merge_keys(
        &mut self,
        mut plan: Rc<Plan>,
        mut scope: NameScope,
        kind: JoinKind,
        pairs: &[[Attribute; 2]],
    ) -> Result<Relation> {
        let mut merged = Vec::new();
        for [left, right] in pairs {
            merged.push(match kind {
                JoinKind::RightOuter => right.clone(),
                JoinKind::FullOuter => {
                    let either = self.named(
                        &left.name,
                        typing::coalesce(self.dialect, vec![left.expr(), right.expr()])?,
                    );
                    plan = plan.adding([either.clone()]);
                    either.column
                }
                _ => left.clone(),
            });
        }
        scope
            .entries
            .iter_mut()
            .for_each(|entry| entry.needs_table |= pairs.as_flattened().contains(&entry.column));
        if self.dialect.is_spark() {
            // Also `table.*` starts with the keys.
            let rank = |column: &Attribute| pairs.iter().position(|pair| pair.contains(column));
            scope
                .entries
                .order_by_key(|entry| rank(&entry.column).unwrap_or(pairs.len()));
        }
        scope
            .entries
            .splice(..0, NameScope::new(None, &merged).entries);
        Ok((plan, scope))
    }
}

/// Puts a name on a plan, and on the leaf that feeds it if that has none yet.
fn aliased(plan: &Rc<Plan>, name: &str) -> Rc<Plan> {
    fn name_leaf(plan: &Rc<Plan>, name: &str) -> Rc<Plan> {
        match plan.inputs.as_slice() {
            [] if plan.source_name.is_none() => Rc::new(Plan {
                source_name: Some(name.into()),
                ..Plan::clone(plan)
            }),
            [only] => plan.with_inputs(vec![name_leaf(only, name)]),
            _ => plan.clone(),
        }
    }
    name_leaf(plan, name).then(Node::Alias(name.into()))
}
