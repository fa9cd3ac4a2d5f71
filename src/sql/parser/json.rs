//! The clauses of Flink's JSON functions, which become further arguments.

use super::Parser;
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::sql::ast::{ExprKind, ParsedExpr};

impl Parser<'_> {
    /// The arguments of `function`, if it is one of those with a grammar of their own.
    pub(super) fn json_arguments(&mut self, function: &str) -> Result<Option<Vec<ParsedExpr>>> {
        match function.to_lowercase().as_str() {
            "json_value" | "json_query" => self.look_up(DataType::String, Value::Null).map(Some),
            "json_exists" => self
                .look_up(DataType::Boolean, Value::Bool(false))
                .map(Some),
            "json_array" => self.members(false).map(Some),
            "json_object" => self.members(true).map(Some),
            _ => Ok(None),
        }
    }

    /// A constant that stands for the words last taken.
    pub(super) fn implied(&self, value: Value, data_type: DataType) -> Result<ParsedExpr> {
        self.node(
            ExprKind::Literal(value, data_type),
            Vec::new(),
            self.tokens[self.position - 1].span,
        )
    }

    /// The document and the path. After any clause also the results ON EMPTY and ON ERROR, and the
    /// other words.
    fn look_up(&mut self, mut returned: DataType, usual: Value) -> Result<Vec<ParsedExpr>> {
        let mut args = vec![self.expression()?];
        self.expect(",")?;
        args.push(self.expression()?);
        if self.at(")") {
            return Ok(args);
        }
        let mut results = [
            self.implied(usual.clone(), returned)?,
            self.implied(usual, returned)?,
        ];
        if self.eat("RETURNING") {
            returned = self.data_type()?;
        }
        let mut words: Vec<String> = self.wrapper()?.into_iter().map(String::from).collect();
        while !self.at(")") {
            let result = self.result_instead()?;
            self.expect("ON")?;
            let place = ["EMPTY", "ERROR"].iter().position(|word| self.at(word));
            let place = place.ok_or_else(|| self.expected("EMPTY or ERROR"))?;
            match result {
                Some(result) => results[place] = result,
                None => words.push(format!("ERROR ON {}", self.text().to_uppercase())),
            }
            self.advance();
        }
        for result in results {
            let start = result.span;
            args.push(self.node(
                ExprKind::Cast {
                    to: returned,
                    null_on_error: false,
                },
                vec![result],
                start,
            )?);
        }
        args.push(self.implied(Value::Text(words.join(", ").into()), DataType::String)?);
        Ok(args)
    }

    /// When JSON_QUERY puts its result in an array, if ever.
    fn wrapper(&mut self) -> Result<Option<&'static str>> {
        let when = if self.eat("WITH CONDITIONAL") {
            Some("CONDITIONAL")
        } else if self.eat("WITH UNCONDITIONAL") || self.eat("WITH") {
            Some("UNCONDITIONAL")
        } else if self.eat("WITHOUT") {
            None
        } else {
            return Ok(None);
        };
        self.eat("ARRAY");
        self.expect("WRAPPER").map(|()| when)
    }

    /// What stands before ON EMPTY or ON ERROR; `None` for ERROR.
    fn result_instead(&mut self) -> Result<Option<ParsedExpr>> {
        let empty = [("EMPTY OBJECT", "{}"), ("EMPTY ARRAY", "[]")]
            .into_iter()
            .find(|(words, _)| self.eat(words));
        if let Some((_, json)) = empty {
            self.implied(Value::Text(json.into()), DataType::String)
                .map(Some)
        } else if self.eat("DEFAULT")
            || ["NULL", "TRUE", "FALSE", "UNKNOWN"]
                .iter()
                .any(|word| self.at(word))
        {
            self.expression().map(Some)
        } else if self.eat("ERROR") {
            Ok(None)
        } else {
            Err(self.expected("`)`, or what to give ON EMPTY or ON ERROR"))
        }
    }

    /// Whether NULLs are kept, then the values, each after its key if it has one.
    fn members(&mut self, have_keys: bool) -> Result<Vec<ParsedExpr>> {
        let member = |parser: &mut Self| {
            let mut parts = Vec::new();
            if have_keys {
                let _ = !parser.is(1, "VALUE") && parser.eat("KEY");
                parts.push(parser.expression()?);
                if !parser.eat(":") {
                    parser.expect("VALUE")?;
                }
            }
            parts.push(parser.expression()?);
            Ok(parts)
        };
        let members = if self.at(")") {
            Vec::new()
        } else {
            self.comma_separated(member)?
        };
        let keeps_nulls = self.eat("NULL ON NULL") || (!self.eat("ABSENT ON NULL") && have_keys);
        let flag = self.implied(Value::Bool(keeps_nulls), DataType::Boolean)?;
        Ok(std::iter::once(flag)
            .chain(members.into_iter().flatten())
            .collect())
    }
}
