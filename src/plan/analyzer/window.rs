//! Resolves calls that have an OVER clause.

use super::Analyzer;
use super::expression::ExpressionContext;
use super::select::reads_window;
use crate::base::error::{Class, Result};
use crate::data::{DataType, Value};
use crate::expr::functions::{check_arity, resolve};
use crate::expr::{Arithmetic, CastMode, Evaluator, Expr, Named, Naming, aggregate, typing};
use crate::plan::outline::sort_keys;
use crate::plan::window::WindowCalls;
use crate::plan::{FrameBound, SortKey, WindowCall, WindowFunction, in_terms_of};
use crate::sql::ast::{self, Bound, OverClause};

/// Functions that mean nothing without OVER.
pub const NEED_WINDOW: [&str; 9] = [
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "nth_value",
];

impl<'a> Analyzer<'a> {
    /// Collects the call, and gives the column that stands for it.
    pub(super) fn window_call(
        &mut self,
        call: &'a ast::FunctionCall,
        over: &'a OverClause,
        args: &'a [ast::ParsedExpr],
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let refusal = || {
            Class::WindowFunctionNotAllowedInClause.error(
                "A window function can stand only in SELECT or QUALIFY, and not inside another or \
                 an aggregate.",
            )
        };
        let named = place.windows.take().ok_or_else(refusal)?;
        let over = match &over.name {
            Some(name) => {
                let found = named
                    .iter()
                    .find(|(known, _)| self.dialect.same_name(&known.text, &name.text));
                &found
                    .ok_or_else(|| {
                        Class::MissingWindowSpecification
                            .at(name.span, format!("There is no window `{}`.", name.text))
                    })?
                    .1
            }
            None => over,
        };
        let partition = over
            .partition_by
            .iter()
            .map(|key| self.expr(key, place))
            .collect::<Result<Vec<_>>>()?;
        let order = over.order_by.iter().map(|(key, direction)| {
            Ok(SortKey {
                expr: self.expr(key, place)?,
                direction: *direction,
            })
        });
        let order = order.collect::<Result<Vec<_>>>()?;
        let name = call.name.text.to_lowercase();
        if order.is_empty() && NEED_WINDOW.contains(&name.as_str()) {
            return Err(Class::WindowFunctionFrameNotOrdered
                .error(format!("`{name}` needs an ORDER BY in its window.")));
        }
        let values = self.arguments(args, place)?;
        let written = Naming::for_names(self.dialect).exprs(&values);
        let (function, data_type) = self.window_function(&name, call, values.clone(), place)?;
        let text = self.window_name(
            (&name, written),
            &function,
            (&partition, &order),
            over.frame.as_ref(),
        )?;
        let frame = match &over.frame {
            Some(frame) => [
                self.edge(&frame.start, frame.by_rows, &order)?,
                self.edge(&frame.end, frame.by_rows, &order)?,
            ],
            None => [FrameBound::Unbounded, FrameBound::Peers],
        };
        place.windows = Some(named);
        match (&frame, &function) {
            ([FrameBound::Rows(start), FrameBound::Rows(end)], _) if start > end => {
                return Err(Class::DatatypeMismatch.error("The frame ends before it starts."));
            }
            (_, WindowFunction::Aggregate(_) | WindowFunction::Nth { .. })
            | (
                [
                    FrameBound::Unbounded,
                    FrameBound::Peers | FrameBound::Rows(0),
                ],
                _,
            ) => {}
            _ => {
                return Err(Class::WeirInvalidQuery.error(format!(
                    "`{name}` has a frame of its own, and takes no other."
                )));
            }
        }

        let windows = &mut place.collected.as_deref_mut().ok_or_else(refusal)?.windows;
        let mut operands = values
            .iter()
            .chain(&partition)
            .chain(order.iter().map(|key| &key.expr));
        if operands.any(|operand| reads_window(operand, windows)) {
            let message = "A window cannot use the alias of another window function. Compute that \
                           one in a subquery.";
            return Err(Class::UnsupportedFeature.error(message));
        }
        let mut collect = |this: &mut Self, function: WindowFunction, data_type: DataType| {
            let column = this.new_column(&name, data_type);
            let call = WindowCall {
                function,
                frame: frame.clone(),
                column: column.clone(),
            };
            match windows
                .iter_mut()
                .find(|window| window.partition == partition && window.order == order)
            {
                Some(window) => window.calls.push(call),
                None => windows.push(WindowCalls {
                    partition: partition.clone(),
                    order: order.clone(),
                    calls: vec![call],
                }),
            }
            Expr {
                call_name: Some(text.clone().into()),
                ..column.expr()
            }
        };
        match function {
            WindowFunction::Aggregate(_) if !self.dialect.is_spark() => {
                let syntax = self.aggregate_syntax(call, values, place.scope)?;
                self.as_flink_computes_over_rows(&name, syntax, &mut |this, call| {
                    let data_type = call.data_type;
                    collect(this, WindowFunction::Aggregate(call), data_type)
                })
            }
            _ => Ok(collect(self, function, data_type)),
        }
    }

    /// The name that Spark gives the column, with the defaults of the arguments and of the frame
    /// spelt out.
    fn window_name(
        &mut self,
        (name, arguments): (&str, String),
        function: &WindowFunction,
        (partition, order): (&[Expr], &[SortKey]),
        frame: Option<&'a ast::WindowFrame>,
    ) -> Result<String> {
        let naming = Naming::for_names(self.dialect);
        let call = match function {
            WindowFunction::Rank | WindowFunction::DenseRank | WindowFunction::PercentRank => {
                format!("{}()", name.to_uppercase())
            }
            WindowFunction::Shift {
                value,
                rows,
                default,
                ..
            } => {
                format!(
                    "{name}({}, {}, {})",
                    naming.expr(value),
                    if name == "lag" { -rows } else { *rows },
                    naming.expr(default)
                )
            }
            WindowFunction::Nth { value, .. } if name != "nth_value" => {
                format!("{name}({})", naming.expr(value))
            }
            _ => format!("{name}({arguments})"),
        };
        let mut bound = |bound: &'a Bound, open: &str| -> Result<String> {
            Ok(match bound {
                Bound::Unbounded => format!("UNBOUNDED {open}"),
                Bound::Current => "CURRENT ROW".into(),
                Bound::Offset { distance, follows } => {
                    let (value, data_type) = self.constant(distance, "a frame")?;
                    format!(
                        "{} {}",
                        naming.expr(&Expr::literal(value, data_type)),
                        if *follows { "FOLLOWING" } else { "PRECEDING" }
                    )
                }
            })
        };
        let up_to_here = ["UNBOUNDED PRECEDING".to_owned(), "CURRENT ROW".into()];
        let (by_rows, [start, end]) = match (frame, function) {
            (Some(frame), _) => (
                frame.by_rows,
                [
                    bound(&frame.start, "PRECEDING")?,
                    bound(&frame.end, "FOLLOWING")?,
                ],
            ),
            (None, WindowFunction::Shift { rows, .. }) => {
                (true, [(); 2].map(|()| format!("{rows} FOLLOWING")))
            }
            _ if order.is_empty() => (
                true,
                ["PRECEDING", "FOLLOWING"].map(|open| format!("UNBOUNDED {open}")),
            ),
            (
                None,
                WindowFunction::Aggregate(_)
                | WindowFunction::Nth { .. }
                | WindowFunction::CumeDist,
            ) => (false, up_to_here),
            (None, _) => (true, up_to_here),
        };
        let clause = |words: &str, keys: String| {
            if keys.is_empty() {
                keys
            } else {
                format!("{words} {keys} ")
            }
        };
        let keys = clause("PARTITION BY", naming.exprs(partition))
            + &clause("ORDER BY", sort_keys(order, naming));
        Ok(format!(
            "{call} OVER ({keys}{} BETWEEN {start} AND {end})",
            if by_rows { "ROWS" } else { "RANGE" }
        ))
    }

    /// Rewrites the windows to read plain columns, and gives what computes those.
    pub(super) fn window_operands(&mut self, windows: &mut [WindowCalls]) -> Vec<Named> {
        let mut operands: Vec<Named> = Vec::new();
        for window in windows {
            // A RANGE frame's limits are worked out from the sort key, where they are needed.
            let frames: Vec<[FrameBound; 2]> = window
                .calls
                .iter_mut()
                .map(|call| {
                    std::mem::replace(&mut call.frame, [FrameBound::Peers, FrameBound::Peers])
                })
                .collect();
            // Spark meets the first function's arguments before the keys, and a rank takes the
            // order as its arguments.
            let first = match window
                .calls
                .first()
                .filter(|_| self.dialect.is_spark())
                .map(|call| &call.function)
            {
                Some(
                    WindowFunction::Rank | WindowFunction::DenseRank | WindowFunction::PercentRank,
                ) => window.order.iter().map(|key| key.expr.clone()).collect(),
                Some(_) => window.calls[0]
                    .exprs_mut()
                    .into_iter()
                    .map(|expr| expr.clone())
                    .collect(),
                None => Vec::new(),
            };
            for expr in first
                .iter()
                .chain(&window.exprs())
                .filter(|expr| !expr.is_constant())
            {
                if operands.iter().all(|known| known.expr != *expr) {
                    operands.push(self.column_for(&format!("_w{}", operands.len()), expr.clone()));
                }
            }
            window
                .calls
                .iter_mut()
                .zip(frames)
                .for_each(|(call, frame)| call.frame = frame);
            window.exprs_mut().into_iter().for_each(|expr| {
                *expr = Expr {
                    span: expr.span,
                    ..in_terms_of(expr, &operands)
                }
            });
        }
        operands
    }

    fn window_function(
        &mut self,
        name: &str,
        call: &'a ast::FunctionCall,
        args: Vec<Expr>,
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<(WindowFunction, DataType)> {
        let (dialect, given) = (self.dialect, args.len());
        let constant = |position: usize| {
            args.get(position)
                .filter(|arg| arg.is_constant())
                .and_then(|arg| Evaluator::constant(dialect, arg).ok())
        };
        let whole = |position: usize, least: i64| match constant(position) {
            Some(Value::Int(number))
                if (least..=i32::MAX.into()).contains(&number)
                    && args[position].data_type.is_integer() =>
            {
                Ok(number)
            }
            _ => Err(Class::DatatypeMismatch.error(format!(
                "Argument {} of `{name}` has to be a constant whole number in range.",
                position + 1
            ))),
        };
        let ranking = |function: WindowFunction, data_type: DataType| {
            let data_type = if data_type == DataType::Int && !dialect.is_spark() {
                DataType::BigInt
            } else {
                data_type
            };
            check_arity(name, &(0..=0), given).map(|()| (function, data_type))
        };
        let nth = |position: i64, from_end: bool, skips_nulls: bool| {
            Ok((
                WindowFunction::Nth {
                    value: args[0].clone(),
                    position: position as u32,
                    from_end,
                    skips_nulls,
                },
                args[0].data_type,
            ))
        };
        match name {
            "row_number" => ranking(WindowFunction::RowNumber, DataType::Int),
            "rank" => ranking(WindowFunction::Rank, DataType::Int),
            "dense_rank" => ranking(WindowFunction::DenseRank, DataType::Int),
            "percent_rank" => ranking(WindowFunction::PercentRank, DataType::Double),
            "cume_dist" => ranking(WindowFunction::CumeDist, DataType::Double),
            "ntile" => check_arity(name, &(1..=1), given)
                .and_then(|()| Ok((WindowFunction::Ntile(whole(0, 1)? as u32), DataType::Int))),

            "lag" | "lead" => {
                check_arity(name, &(1..=3), given)?;
                let (rows, data_type) = (
                    if given > 1 {
                        whole(1, i32::MIN.into())?
                    } else {
                        1
                    },
                    args[0].data_type,
                );
                let default = args
                    .get(2)
                    .cloned()
                    .unwrap_or(Expr::literal(Value::Null, data_type));
                let default =
                    typing::explicit_cast(dialect, default, data_type, CastMode::Implicit)?;
                Ok((
                    WindowFunction::Shift {
                        value: args[0].clone(),
                        rows: if name == "lag" { -rows } else { rows },
                        default,
                        skips_nulls: call.ignores_nulls,
                    },
                    data_type,
                ))
            }
            "nth_value" => check_arity(name, &(2..=2), given)
                .and_then(|()| nth(whole(1, 1)?, false, call.ignores_nulls)),
            "first" | "first_value" | "last" | "last_value" if dialect.is_spark() => {
                check_arity(name, &(1..=2), given)?;
                nth(
                    1,
                    name.starts_with("last"),
                    call.ignores_nulls || constant(1) == Some(Value::Bool(true)),
                )
            }
            _ if call.distinct && dialect.is_spark() => {
                Err(Class::DistinctWindowFunctionUnsupported
                    .error("A window function cannot be DISTINCT."))
            }
            _ if aggregate::is_aggregate(dialect, name) => {
                let aggregate = aggregate::AggregateCall::new(
                    dialect,
                    name,
                    self.aggregate_syntax(call, args, place.scope)?,
                )?;
                let data_type = aggregate.data_type;
                Ok((WindowFunction::Aggregate(aggregate), data_type))
            }
            _ => {
                resolve(dialect, name, args)?;
                Err(Class::UnsupportedExprForWindow.error(format!(
                    "`{name}` is neither an aggregate nor a window function."
                )))
            }
        }
    }

    fn edge(&mut self, bound: &'a Bound, by_rows: bool, order: &[SortKey]) -> Result<FrameBound> {
        let (distance, follows) = match bound {
            Bound::Unbounded => return Ok(FrameBound::Unbounded),
            Bound::Current => {
                return Ok(if by_rows {
                    FrameBound::Rows(0)
                } else {
                    FrameBound::Peers
                });
            }
            Bound::Offset { distance, follows } => (distance, *follows),
        };
        let mismatch = |message: &str| Class::DatatypeMismatch.at(distance.span, message);
        match (by_rows, self.constant(distance, "a frame")?, order) {
            (true, (Value::Int(rows), DataType::Int), _) => {
                Ok(FrameBound::Rows(if follows { rows } else { -rows }))
            }
            (true, ..) => Err(mismatch(
                "A ROWS frame is measured in whole numbers of rows.",
            )),
            (false, (distance, distance_type), [SortKey { expr, direction }])
                if !distance.is_null() =>
            {
                let mut distance = Expr::literal(distance, distance_type);
                // Spark measures in the key's own type, so it rounds a distance that has more
                // digits than the key.
                if self.dialect.is_spark() && expr.data_type.is_numeric() {
                    let cast = typing::explicit_cast(
                        self.dialect,
                        distance,
                        expr.data_type,
                        CastMode::Implicit,
                    )?;
                    distance =
                        Expr::literal(Evaluator::constant(self.dialect, &cast)?, expr.data_type);
                }
                let key = match expr.data_type {
                    DataType::Date if !distance_type.is_integer() => {
                        expr.clone().cast(DataType::Timestamp(6))
                    }
                    whole if whole.is_integer() && !self.dialect.fails_on_overflow() => {
                        expr.clone().cast(DataType::BigInt)
                    }
                    DataType::String => {
                        return Err(mismatch(
                            "A RANGE frame needs a number or a time to sort by.",
                        ));
                    }
                    _ => expr.clone(),
                };
                let operator = if follows == direction.descending {
                    Arithmetic::Subtract
                } else {
                    Arithmetic::Add
                };
                let limit = typing::arithmetic(self.dialect, operator, key.clone(), distance)?;
                Ok(FrameBound::Range {
                    key: key.cast(limit.data_type),
                    limit,
                })
            }
            (false, ..) => Err(mismatch(
                "A RANGE frame with a distance needs exactly one key in its ORDER BY.",
            )),
        }
    }
}
