//! The text of `EXPLAIN`, in each of Spark's modes, for any moment of a run.
//!
//! Under AQE, Spark prints the plan as it stands above the plan that it started with:
//!
//! ```text
//! AdaptiveSparkPlan isFinalPlan=true
//! +- == Final Plan ==
//!    ...
//! +- == Initial Plan ==
//!    ...
//! ```

use std::rc::Rc;

use super::driver::Execution;
use crate::expr::Naming;
use crate::plan::outline::{Outline, OutlineKind};
use crate::plan::{ExplainMode, Node, Script};
use crate::spark::physical::codegen::CodegenIds;
use crate::spark::physical::{CodegenId, PhysicalOp, PhysicalPlan};

impl Execution {
    /// What `EXPLAIN` would print at this moment of the run.
    pub fn explain(&self, mode: ExplainMode) -> String {
        let mut printer = PhysicalPlanPrinter {
            execution: self,
            naming: Naming::in_plans(self.script.dialect),
            footnotes: (mode == ExplainMode::Formatted).then(Vec::new),
        };
        let mut text = logical_plans(&self.script, mode);
        text += "== Physical Plan ==\n";
        if shows_adaptive_plan(self) {
            text += &printer.adaptive_plan();
        } else {
            text += &printer.static_plan(&self.initial_plan);
        }
        for (id, plan) in self.initial_subqueries() {
            text += &format!("\n== Subquery #{} ==\n{}", id.0, printer.static_plan(plan));
        }
        for footnote in printer.footnotes.unwrap_or_default() {
            text += "\n";
            text += &footnote;
        }
        text
    }
}

/// The sections that `mode` prints before the physical plan.
fn logical_plans(script: &Script, mode: ExplainMode) -> String {
    let section = |title: &str, plan: &Outline| format!("== {title} Logical Plan ==\n{plan}\n");
    match mode {
        ExplainMode::Simple | ExplainMode::Formatted => String::new(),
        ExplainMode::Cost => section("Optimized", &script.estimated_outline()),
        ExplainMode::Extended => [
            section("Parsed", &script.parsed),
            section("Analyzed", &script.outline(&script.analyzed)),
            section("Optimized", &script.outline(&script.optimized)),
        ]
        .concat(),
    }
}

/// Where no operator cares how rows are partitioned there is nothing to measure, and Spark's
/// `InsertAdaptiveSparkPlan` leaves the plan as it is.
fn shows_adaptive_plan(execution: &Execution) -> bool {
    let script = &execution.script;
    let cares = |node: &Rc<PhysicalPlan>| {
        node.is_exchange() || matches!(node.op, PhysicalOp::Aggregate(_) | PhysicalOp::Window(_))
    };
    let is_sorted = matches!(script.optimized.node, Node::Sort(_));
    let can_adapt =
        execution.initial_plan.nodes().any(cares) || is_sorted || !script.scalars.is_empty();
    execution.is_adaptive() && can_adapt
}

/// Prints the physical plans of one `EXPLAIN`.
struct PhysicalPlanPrinter<'a> {
    execution: &'a Execution,
    naming: Naming,
    /// In the formatted mode, a tree has only numbered names, and each node's details follow as a
    /// footnote. `None` in the other modes.
    footnotes: Option<Vec<String>>,
}

impl PhysicalPlanPrinter<'_> {
    /// A plan that will not change, with its codegen groups.
    fn static_plan(&mut self, plan: &PhysicalPlan) -> String {
        let plan = CodegenIds::default().assign(plan, &self.execution.script.settings);
        self.tree(&plan).to_string()
    }

    /// The initial plan, below the current or final plan once the query has started.
    fn adaptive_plan(&mut self) -> String {
        let execution = self.execution;
        let latest_section = if let Some(stage) = execution.result_stage() {
            let plan = self.tree(&stage.plan);
            let result = self.line("ResultQueryStage", stage.id.to_string(), None, vec![plan]);
            Some(indented_section("Final", &result))
        } else if execution.subquery().is_none() && !execution.stages.is_empty() {
            Some(indented_section("Current", &self.tree(&execution.plan)))
        } else {
            None
        };
        let initial = self.tree(&execution.initial_plan);

        let detail = format!("isFinalPlan={}", execution.is_final_plan());
        let Some(latest_section) = latest_section else {
            return self
                .line("AdaptiveSparkPlan", detail, None, vec![initial])
                .to_string();
        };
        let root = self.line("AdaptiveSparkPlan", detail, None, Vec::new());
        format!(
            "{root}{latest_section}{}",
            indented_section("Initial", &initial)
        )
    }

    fn tree(&mut self, node: &PhysicalPlan) -> Outline {
        let inputs = node
            .shown_children()
            .iter()
            .map(|child| self.tree(child))
            .collect();
        let detail = match self.footnotes {
            Some(_) => self.formatted_detail(node),
            None => node.detail(self.naming),
        };
        let line = self.line(&node.full_name(), detail, node.codegen_id, inputs);
        match node.op {
            PhysicalOp::Aggregate(_) => line.of_kind(OutlineKind::PhysicalAggregate),
            _ => line,
        }
    }

    fn formatted_detail(&self, node: &PhysicalPlan) -> String {
        let columns = self.naming.columns(&node.output);
        let mut detail = format!("Output [{}]: [{columns}]", node.output.len());
        let arguments = node.detail(self.naming);
        if !arguments.is_empty() {
            detail += &format!("\nArguments: {arguments}");
        }
        detail
    }

    /// One node of a tree. Inputs come first, so footnotes are numbered from the leaves up.
    fn line(
        &mut self,
        name: &str,
        detail: String,
        codegen_id: Option<CodegenId>,
        inputs: Vec<Outline>,
    ) -> Outline {
        let Some(footnotes) = &mut self.footnotes else {
            return match codegen_id {
                Some(CodegenId(id)) => Outline::new(format!("*({id}) {name}"), detail, inputs),
                None => Outline::new(name, detail, inputs),
            };
        };
        let number = footnotes.len() + 1;
        if let Some(CodegenId(id)) = codegen_id {
            footnotes.push(format!("({number}) {name} [codegen id : {id}]\n{detail}\n"));
            Outline::new(format!("* {name} ({number})"), "", inputs)
        } else {
            footnotes.push(format!("({number}) {name}\n{detail}\n"));
            Outline::new(format!("{name} ({number})"), "", inputs)
        }
    }
}

fn indented_section(title: &str, plan: &Outline) -> String {
    let indented = plan.to_string().trim_end().replace('\n', "\n   ");
    format!("+- == {title} Plan ==\n   {indented}\n")
}
