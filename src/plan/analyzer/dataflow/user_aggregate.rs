//! CREATE AGGREGATE, which declares an aggregate function as a program.
//!
//! The program's states are the accumulator. INITIALIZE runs for a group's first row and ITERATE
//! for each later one, and TERMINATE returns the result. An optional MERGE block combines two
//! accumulators, and sees each state of the second as `other_<name>`. Flink's counterpart is a
//! user-defined `AggregateFunction`.

use std::rc::Rc;

use super::graph::invalid;
use super::program::BlockSignature;
use crate::base::error::Result;
use crate::expr::aggregate::is_aggregate;
use crate::expr::{functions, types_of};
use crate::plan::UserAggregate;
use crate::plan::analyzer::Analyzer;
use crate::plan::program::Block;
use crate::sql::dataflow::CreateAggregate;

impl<'a> Analyzer<'a> {
    pub(in crate::plan::analyzer) fn create_aggregate(
        &mut self,
        create: &'a CreateAggregate,
    ) -> Result<()> {
        let name = &create.name;
        if self.is_function(&name.text) {
            let message = format!("There is already a function `{}`.", name.text);
            return Err(invalid(message).at(name.span));
        }
        let parameters = self.declare_columns(&create.parameters)?;
        let result = self.new_column(&name.text, create.returns);
        let mut draft = self.declare_states(&create.program)?;
        draft.outputs = vec![vec![result]];
        draft.has_declared_output = true;

        for required in [Block::Initialize, Block::Iterate] {
            if !draft.has_block(required) {
                let message = format!("An aggregate needs an {} block.", required.words());
                return Err(invalid(message).at(name.span));
            }
        }
        if draft.has_block(Block::Merge) {
            for mut state in draft.states.clone() {
                state.name = format!("other_{}", state.name).into();
                draft.states.push(state);
            }
        }

        let signatures = [
            BlockSignature::new(Block::Initialize, &parameters),
            BlockSignature::new(Block::Iterate, &parameters),
            BlockSignature::new(Block::Terminate, &[]),
            BlockSignature::new(Block::Merge, &[]),
        ];
        let program =
            self.resolve_program(&create.program, &mut draft, &signatures, "An aggregate")?;
        self.user_aggregates.push(Rc::new(UserAggregate {
            name: name.text.clone(),
            parameters: types_of(&parameters).collect(),
            program: Rc::new(program),
        }));
        Ok(())
    }

    /// Looks up an aggregate that the script has declared.
    pub(in crate::plan::analyzer) fn user_aggregate(
        &self,
        name: &str,
    ) -> Option<Rc<UserAggregate>> {
        self.user_aggregates
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(name))
            .cloned()
    }

    fn is_function(&self, name: &str) -> bool {
        functions::all().any(|function| function.name.eq_ignore_ascii_case(name))
            || is_aggregate(self.dialect, name)
            || self.user_aggregate(name).is_some()
    }
}
