//! The clauses of Flink's JSON functions, which the parser turns into further arguments:
//!
//! ```text
//! JSON_VALUE(doc, '$.n' RETURNING INT DEFAULT 0 ON EMPTY ERROR ON ERROR)
//! json_value(doc, '$.n', CAST(0 AS INT), CAST(NULL AS INT), 'ERROR ON ERROR')
//!
//! JSON_OBJECT(KEY 'a' VALUE x ABSENT ON NULL)
//! json_object(FALSE, 'a', x)
//! ```

use super::cursor::Parser;
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::sql::ast::ParsedExpr;

#[derive(Clone, Copy, PartialEq)]
enum JsonContainer {
    Array,
    Object,
}

impl Parser<'_> {
    /// The arguments of `function`, which is given in lower case, if it has a grammar of its own.
    pub fn json_arguments(&mut self, function: &str) -> Result<Option<Vec<ParsedExpr>>> {
        let args = match function {
            "json_value" | "json_query" => self.json_lookup(Value::Null, DataType::String)?,
            "json_exists" => self.json_lookup(Value::Bool(false), DataType::Boolean)?,
            "json_array" => self.json_members(JsonContainer::Array)?,
            "json_object" => self.json_members(JsonContainer::Object)?,
            _ => return Ok(None),
        };
        Ok(Some(args))
    }

    /// `document, path [RETURNING type] [wrapper] [result ON EMPTY] [result ON ERROR]`.
    ///
    /// With any clause there are three more arguments: the result ON EMPTY, the result ON ERROR,
    /// and a string of the choices that are no values. A result that is not stated is `default`.
    fn json_lookup(&mut self, default: Value, default_type: DataType) -> Result<Vec<ParsedExpr>> {
        let document = self.expression()?;
        let path = self.expression_after(",")?;
        if self.at(")") {
            return Ok(vec![document, path]);
        }
        let mut on_empty = self.implied_literal(default, default_type)?;
        let mut on_error = on_empty.clone();
        let returned = self
            .optional("RETURNING", Self::data_type)?
            .unwrap_or(default_type);

        let mut choices = Vec::new();
        if let Some(wrapper) = self.json_wrapper()? {
            choices.push(wrapper.to_owned());
        }
        while !self.at(")") {
            let result = self.json_fallback()?;
            self.expect("ON")?;
            let (case, slot) = if self.eat("EMPTY") {
                ("EMPTY", &mut on_empty)
            } else if self.eat("ERROR") {
                ("ERROR", &mut on_error)
            } else {
                return Err(self.expected("EMPTY or ERROR"));
            };
            match result {
                Some(result) => *slot = result,
                None => choices.push(format!("ERROR ON {case}")),
            }
        }
        Ok(vec![
            document,
            path,
            self.cast_node(on_empty, returned)?,
            self.cast_node(on_error, returned)?,
            self.implied_string(&choices.join(", "))?,
        ])
    }

    /// `[WITH [CONDITIONAL | UNCONDITIONAL] | WITHOUT] [ARRAY] WRAPPER`. Returns when JSON_QUERY is
    /// to put its result in an array, if ever.
    fn json_wrapper(&mut self) -> Result<Option<&'static str>> {
        let wrappers = [
            ("WITH CONDITIONAL", Some("CONDITIONAL")),
            ("WITH UNCONDITIONAL", Some("UNCONDITIONAL")),
            ("WITH", Some("UNCONDITIONAL")),
            ("WITHOUT", None),
        ];
        let Some(wrapper) = self.eat_choice(&wrappers) else {
            return Ok(None);
        };
        self.eat("ARRAY");
        self.expect("WRAPPER")?;
        Ok(wrapper)
    }

    /// The result that stands before ON EMPTY or ON ERROR, or `None` for the word ERROR.
    fn json_fallback(&mut self) -> Result<Option<ParsedExpr>> {
        if let Some(json) = self.eat_choice(&[("EMPTY OBJECT", "{}"), ("EMPTY ARRAY", "[]")]) {
            self.implied_string(json).map(Some)
        } else if self.eat("DEFAULT") || self.at_one_of("NULL TRUE FALSE UNKNOWN") {
            self.expression().map(Some)
        } else if self.eat("ERROR") {
            Ok(None)
        } else {
            Err(self.expected("`)`, or what to give ON EMPTY or ON ERROR"))
        }
    }

    /// `[member, ...] [NULL ON NULL | ABSENT ON NULL]`. The first argument says whether NULLs are
    /// kept, which by default only an object does. The members follow it.
    fn json_members(&mut self, container: JsonContainer) -> Result<Vec<ParsedExpr>> {
        let mut members = Vec::new();
        if !self.at(")") {
            members = self.comma_separated(|parser| parser.json_member(container))?;
        }
        let keeps_nulls = self
            .eat_choice(&[("NULL ON NULL", true), ("ABSENT ON NULL", false)])
            .unwrap_or(container == JsonContainer::Object);
        let mut args = vec![self.implied_literal(Value::Bool(keeps_nulls), DataType::Boolean)?];
        args.extend(members.into_iter().flatten());
        Ok(args)
    }

    /// `value` in an array, and `[KEY] key VALUE value` or `key : value` in an object.
    fn json_member(&mut self, container: JsonContainer) -> Result<Vec<ParsedExpr>> {
        if container == JsonContainer::Array {
            return Ok(vec![self.expression()?]);
        }
        // In `key VALUE x`, the first word is a column.
        if !self.at("KEY VALUE") {
            self.eat("KEY");
        }
        let key = self.expression()?;
        if !self.eat(":") {
            self.expect("VALUE")?;
        }
        Ok(vec![key, self.expression()?])
    }
}
