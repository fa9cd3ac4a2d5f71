//! GROUP BY, with ROLLUP, CUBE and GROUPING SETS spelt out as plain lists of sets.

use super::Parser;
use crate::base::error::Result;
use crate::base::limits;
use crate::sql::ast::ParsedExpr;

/// Each set as positions among the keys.
type Sets = Vec<Vec<usize>>;

/// Every way to take one set from each list.
fn product(lists: &[Sets]) -> Result<Sets> {
    lists
        .iter()
        .try_fold(vec![Vec::new()], |so_far: Sets, next| {
            limits::GROUPING_SETS.check(so_far.len() as u64 * next.len() as u64)?;
            Ok(so_far
                .iter()
                .flat_map(|set| next.iter().map(move |more| [&set[..], more].concat()))
                .collect())
        })
}

fn rollup(parts: &[Vec<usize>]) -> Sets {
    (0..=parts.len())
        .rev()
        .map(|length| parts[..length].concat())
        .collect()
}

fn cube(parts: &[Vec<usize>]) -> Result<Sets> {
    product(
        &parts
            .iter()
            .map(|part| vec![part.clone(), Vec::new()])
            .collect::<Vec<_>>(),
    )
}

impl Parser<'_> {
    /// Adds the keys to `keys`. Gives the sets, unless it is a plain list of keys.
    pub(super) fn group_by(&mut self, keys: &mut Vec<ParsedExpr>) -> Result<Option<Sets>> {
        let mut is_plain = true;
        let elements = self.comma_separated(|parser| {
            is_plain &= !["ROLLUP (", "CUBE (", "GROUPING SETS", "( )"]
                .iter()
                .any(|opening| parser.at(opening));
            parser.grouping_element(keys)
        })?;
        let start = self.peek().span;
        let sets = if is_plain && self.eat("WITH ROLLUP") {
            Ok(rollup(&elements.concat()))
        } else if is_plain && self.eat("WITH CUBE") {
            cube(&elements.concat())
        } else if is_plain && self.at("GROUPING SETS") {
            self.grouping_element(keys)
        } else if is_plain {
            return Ok(None);
        } else {
            product(&elements)
        };
        sets.map(Some).map_err(|error| error.at(start))
    }

    fn grouping_element(&mut self, keys: &mut Vec<ParsedExpr>) -> Result<Sets> {
        if self.eat("GROUPING SETS") {
            let sets = self
                .nested(|parser| parser.list(|parser| parser.grouping_element(keys)))?
                .concat();
            limits::GROUPING_SETS
                .check(sets.len() as u64)
                .map(|()| sets)
        } else if self.at("ROLLUP (") || self.at("CUBE (") {
            let is_cube = self.at("CUBE");
            let start = self.advance().span;
            let parts = self.list(|parser| parser.grouping_set(keys))?;
            limits::GROUPING_SETS
                .check(parts.len() as u64)
                .and_then(|()| {
                    if is_cube {
                        cube(&parts)
                    } else {
                        Ok(rollup(&parts))
                    }
                })
                .map_err(|error| error.at(start))
        } else {
            Ok(vec![self.grouping_set(keys)?])
        }
    }

    /// A key, or any number of them in parentheses.
    fn grouping_set(&mut self, keys: &mut Vec<ParsedExpr>) -> Result<Vec<usize>> {
        let first = keys.len();
        if self.at_list() {
            keys.extend(self.list(Self::expression)?);
        } else if !self.eat("( )") {
            keys.push(self.expression()?);
        }
        Ok((first..keys.len()).collect())
    }

    /// Whether a parenthesis opens here that has a comma directly inside it.
    fn at_list(&self) -> bool {
        let depths = (0..self.tokens.len()).scan(0, |depth: &mut i64, distance| {
            *depth += i64::from(self.is(distance, "(")) - i64::from(self.is(distance, ")"));
            (*depth > 0).then_some((*depth, distance))
        });
        !self.at_query()
            && depths
                .into_iter()
                .any(|(depth, distance)| depth == 1 && self.is(distance, ","))
    }
}
