//! Turns a function's name and arguments into a typed expression, or says why it cannot.
//!
//! A refusal has to tell the user whose fault it is. A name may be misspelt, or belong to the other
//! engine, or be a real function that Weir lacks, and each of these has its own message.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::definition::{Function, FunctionBody};
use super::{column_names, flink, registry, unsupported};
use crate::base::error::{Class, Error, Result, comma_list, did_you_mean};
use crate::data::Dialect;
use crate::expr::{Expr, ExprOp, aggregate, typing};

/// A longer generated name is not kept. Calls that read each other's aliases can double the length
/// of a name at each step.
const CALL_NAME_BYTES_MAX: usize = 10_000;

/// Types a call of the function `name`, in any letter case.
pub fn resolve(dialect: Dialect, name: &str, args: Vec<Expr>) -> Result<Expr> {
    let name = name.to_lowercase();
    let Some(function) = functions_of(dialect).find(|function| function.name == name) else {
        return Err(unknown_function(dialect, &name));
    };
    if unsupported::is_form(&name, &args) {
        let types = comma_list(args.iter().map(|arg| dialect.sql_type(arg.data_type)));
        return Err(Error::unsupported(format!("`{name}` of {types}")));
    }
    // The name is made first, since typing may rewrite the call to something else.
    let call_name = generated_name(dialect, &name, &args);
    let mut call = function.typed(dialect, args)?;
    call.call_name = call_name;
    Ok(call)
}

fn functions_of(dialect: Dialect) -> impl Iterator<Item = &'static Function> {
    registry::all().filter(move |function| function.is_in(dialect))
}

fn unknown_function(dialect: Dialect, name: &str) -> Error {
    if unsupported::is_function(dialect, name) {
        return Error::unsupported(format!("the function `{name}`"));
    }
    let scalars = functions_of(dialect).map(|function| function.name);
    let aggregates = aggregate::names(dialect).map(|(name, _)| name);
    let hint = did_you_mean(name, scalars.chain(aggregates));

    let is_only_in_spark =
        !dialect.is_spark() && registry::all().any(|function| function.name == name);
    let message = if is_only_in_spark {
        format!("`{name}` is Spark's, and Flink has none.{hint}")
    } else {
        format!("Weir knows no function `{name}`.{hint}")
    };
    Class::UnresolvedRoutine.error(message)
}

/// The name that Spark gives a column that is this call and has no alias. Flink numbers its columns
/// instead.
fn generated_name(dialect: Dialect, function: &str, args: &[Expr]) -> Option<Rc<String>> {
    if !dialect.is_spark() {
        return None;
    }
    let name = column_names::of_call(dialect, function, args);
    (name.len() <= CALL_NAME_BYTES_MAX).then(|| Rc::new(name))
}

impl Function {
    /// A call of this function, with the arguments cast to what it works on.
    pub(super) fn typed(&'static self, dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
        check_arity(self.name, &self.arity, args.len())?;
        if let Some(check) = self.check {
            check(dialect, &args)?;
        }
        let signature = match self.body {
            FunctionBody::Rewrite(rewrite) => return rewrite(dialect, args),
            FunctionBody::Strict(signature, _) | FunctionBody::Lenient(signature, _) => signature,
        };
        let Some(typed) = signature(dialect, args.clone()) else {
            let what = format!("`{}`", self.name);
            return Err(typing::mismatch(dialect, &what, &args));
        };
        if !dialect.is_spark() {
            flink::coercion::check(dialect, self, &args, &typed.args)?;
        }
        Ok(Expr::new(ExprOp::Function(self), typed.args, typed.result))
    }
}

/// Fails unless the function `name` takes the `given` number of arguments.
pub fn check_arity(name: &str, arity: &RangeInclusive<usize>, given: usize) -> Result<()> {
    if arity.contains(&given) {
        return Ok(());
    }
    let wanted = match (*arity.start(), *arity.end()) {
        (1, 1) => "1 argument".into(),
        (least, most) if least == most => format!("{least} arguments"),
        (least, usize::MAX) => format!("{least} or more arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    Err(Class::WrongNumArgs.error(format!("`{name}` takes {wanted}, not {given}.")))
}
