//! GROUP BY, with ROLLUP, CUBE and GROUPING SETS all spelt out as a plain list of sets:
//!
//! ```text
//! ROLLUP (a, b)           (a, b), (a), ()
//! CUBE (a, b)             (a, b), (a), (b), ()
//! c, ROLLUP (a, b)        (c, a, b), (c, a), (c)
//! ```
//!
//! Each element of the clause is a list of sets, and the clause is the product of those lists. A
//! cube doubles the sets with each key, so their number is limited.

use super::cursor::Parser;
use crate::base::error::Result;
use crate::base::limits;
use crate::sql::ast::ParsedExpr;

/// A set of keys, as their positions among all the keys of the clause.
type KeySet = Vec<usize>;

#[derive(Default)]
pub struct GroupByClause {
    /// Every key, as often as it was written.
    pub keys: Vec<ParsedExpr>,
    /// `None` if the clause is a plain list of keys.
    pub sets: Option<Vec<KeySet>>,
}

impl Parser<'_> {
    /// `element, ...`, or `key, ... [WITH ROLLUP | WITH CUBE | GROUPING SETS (...)]`, after GROUP
    /// BY.
    pub fn group_by(&mut self) -> Result<GroupByClause> {
        let mut keys = Vec::new();
        let mut has_only_keys = true;
        let elements = self.comma_separated(|parser| {
            if parser.at_any(&["ROLLUP (", "CUBE (", "GROUPING SETS", "( )"]) {
                has_only_keys = false;
            }
            parser.grouping_element(&mut keys)
        })?;

        let end = self.here();
        let sets = if !has_only_keys {
            product(&elements)
        } else if self.eat("WITH ROLLUP") {
            Ok(rollup(&elements.concat()))
        } else if self.eat("WITH CUBE") {
            cube(&elements.concat())
        } else if self.at("GROUPING SETS") {
            self.grouping_element(&mut keys)
        } else {
            return Ok(GroupByClause { keys, sets: None });
        };
        let sets = sets.map_err(|error| error.at(end))?;
        Ok(GroupByClause {
            keys,
            sets: Some(sets),
        })
    }

    /// `GROUPING SETS (element, ...) | ROLLUP (set, ...) | CUBE (set, ...) | set`. Its keys are
    /// appended to `keys`.
    fn grouping_element(&mut self, keys: &mut Vec<ParsedExpr>) -> Result<Vec<KeySet>> {
        if self.eat("GROUPING SETS") {
            let elements =
                self.nested(|parser| parser.list(|parser| parser.grouping_element(keys)))?;
            let sets = elements.concat();
            limits::GROUPING_SETS.check(sets.len() as u64)?;
            return Ok(sets);
        }
        if !self.at_any(&["ROLLUP (", "CUBE ("]) {
            return Ok(vec![self.grouping_set(keys)?]);
        }
        let is_cube = self.at("CUBE");
        let start = self.advance();
        let parts = self.list(|parser| parser.grouping_set(keys))?;
        limits::GROUPING_SETS
            .check(parts.len() as u64)
            .map_err(|error| error.at(start))?;
        if is_cube {
            cube(&parts).map_err(|error| error.at(start))
        } else {
            Ok(rollup(&parts))
        }
    }

    /// `key | (key, ...) | ()`.
    fn grouping_set(&mut self, keys: &mut Vec<ParsedExpr>) -> Result<KeySet> {
        let first = keys.len();
        if self.at_list_of_keys() {
            keys.extend(self.list(Self::expression)?);
        } else if !self.eat("( )") {
            keys.push(self.expression()?);
        }
        Ok((first..keys.len()).collect())
    }

    /// Tells `(a, b)` from `(a + b) * 2`, by whether there is a comma directly in the parentheses.
    fn at_list_of_keys(&self) -> bool {
        if !self.at("(") || self.at_query() {
            return false;
        }
        let end_of_first = self.find_unnested(1, &[",", ")"]);
        end_of_first.is_some_and(|distance| self.is_ahead(distance, ","))
    }
}

/// Every prefix of `parts`, longest first.
fn rollup(parts: &[KeySet]) -> Vec<KeySet> {
    (0..=parts.len())
        .rev()
        .map(|length| parts[..length].concat())
        .collect()
}

/// Every subset of `parts`: each is either in or out.
fn cube(parts: &[KeySet]) -> Result<Vec<KeySet>> {
    let in_or_out: Vec<Vec<KeySet>> = parts
        .iter()
        .map(|part| vec![part.clone(), Vec::new()])
        .collect();
    product(&in_or_out)
}

/// Every way to take one set from each list, with the sets of each way united.
fn product(lists: &[Vec<KeySet>]) -> Result<Vec<KeySet>> {
    let mut sets = vec![KeySet::new()];
    for list in lists {
        limits::GROUPING_SETS.check(sets.len() as u64 * list.len() as u64)?;
        let mut extended = Vec::new();
        for set in &sets {
            for addition in list {
                extended.push([&set[..], addition].concat());
            }
        }
        sets = extended;
    }
    Ok(sets)
}
