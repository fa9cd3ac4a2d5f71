//! The text of `EXPLAIN`, in each of Spark's modes, for any moment of a run.

use std::fmt::Write;
use std::rc::Rc;

use super::codegen::{self, CodegenId};
use super::{Physical, PhysicalOp};
use crate::expr::Naming;
use crate::plan::outline::Outline;
use crate::plan::{ExplainMode, Node};
use crate::spark::Execution;

/// Writes physical plans. In the formatted mode a tree has only numbered names, and the `details`
/// follow it.
struct Writer<'a> {
    execution: &'a Execution,
    naming: Naming,
    details: Option<Vec<String>>,
}

impl Writer<'_> {
    fn node(
        &mut self,
        name: &str,
        detail: String,
        group: Option<CodegenId>,
        inputs: Vec<Outline>,
    ) -> Outline {
        let Some(details) = &mut self.details else {
            return Outline::new(
                group.map_or(name.into(), |group| format!("*({}) {name}", group.0)),
                detail,
                inputs,
            );
        };
        let (number, star) = (details.len() + 1, if group.is_some() { "* " } else { "" });
        let group = group.map_or(String::new(), |group| {
            format!(" [codegen id : {}]", group.0)
        });
        details.push(format!("({number}) {name}{group}\n{detail}\n"));
        Outline::new(format!("{star}{name} ({number})"), "", inputs)
    }

    fn physical(&mut self, node: &Physical) -> Outline {
        let inputs = node
            .shown_below()
            .iter()
            .map(|input| self.physical(input))
            .collect();
        let mut detail = node.detail(self.naming);
        if self.details.is_some() {
            let arguments = if detail.is_empty() {
                detail
            } else {
                format!("\nArguments: {detail}")
            };
            detail = format!(
                "Output [{}]: [{}]{arguments}",
                node.output.len(),
                self.naming.columns(&node.output)
            );
        }
        self.node(&node.full_name(), detail, node.group, inputs)
    }

    /// A plan that will not change, with its groups.
    fn fixed(&mut self, plan: &Rc<Physical>) -> Outline {
        self.physical(&codegen::marked(
            plan,
            &self.execution.script.settings,
            &mut CodegenId::default(),
        ))
    }

    fn adaptive(&mut self) -> String {
        let execution = self.execution;
        let mut sections = Vec::new();
        if let Some(stage) = execution.answer() {
            let plan = self.physical(&stage.plan);
            sections.push((
                "Final",
                self.node("ResultQueryStage", stage.id.to_string(), None, vec![plan]),
            ));
        } else if execution.subquery().is_none() && !execution.stages.is_empty() {
            sections.push(("Current", self.physical(&execution.plan)));
        }
        let initial = self.physical(&execution.initial_plan);
        let is_final = format!("isFinalPlan={}", execution.is_final_plan());
        if sections.is_empty() {
            return self
                .node("AdaptiveSparkPlan", is_final, None, vec![initial])
                .to_string();
        }
        sections.push(("Initial", initial));
        let section = |(title, plan): &(&str, Outline)| {
            format!(
                "+- == {title} Plan ==\n   {}\n",
                plan.to_string().trim_end().replace('\n', "\n   ")
            )
        };
        self.node("AdaptiveSparkPlan", is_final, None, Vec::new())
            .to_string()
            + &sections.iter().map(section).collect::<String>()
    }
}

impl Execution {
    /// The plan as Spark would show it now. Without adaptive execution, stages are not part of a
    /// plan.
    pub fn current_plan(&self) -> &Rc<Physical> {
        if self.is_adaptive() {
            &self.plan
        } else {
            &self.initial_plan
        }
    }

    pub fn explain(&self, mode: ExplainMode) -> String {
        let script = &self.script;
        let logical = match mode {
            ExplainMode::Simple | ExplainMode::Formatted => Vec::new(),
            ExplainMode::Cost => vec![("Optimized", script.estimated_outline())],
            ExplainMode::Extended => vec![
                ("Parsed", script.parsed.clone()),
                ("Analyzed", script.outline(&script.analyzed)),
                ("Optimized", script.outline(&script.optimized)),
            ],
        };
        let mut text: String = logical
            .iter()
            .map(|(title, plan)| format!("== {title} Logical Plan ==\n{plan}\n"))
            .collect();

        let details = (mode == ExplainMode::Formatted).then(Vec::new);
        let mut writer = Writer {
            execution: self,
            naming: Naming::in_plans(script.dialect),
            details,
        };
        // Where no operator cares how rows are partitioned there is nothing to measure, and Spark
        // does not even try.
        let cares = |node: &Rc<Physical>| {
            node.is_exchange()
                || matches!(node.op, PhysicalOp::Aggregate(_) | PhysicalOp::Window(_))
        };
        let is_sorted = matches!(script.optimized.node, Node::Sort(_));
        let can_adapt =
            self.initial_plan.nodes().any(cares) || is_sorted || !script.scalars.is_empty();
        text += "== Physical Plan ==\n";
        text += &if self.is_adaptive() && can_adapt {
            writer.adaptive()
        } else {
            writer.fixed(&self.initial_plan).to_string()
        };
        for (id, plan) in &self.initial_subqueries {
            write!(text, "\n== Subquery #{} ==\n{}", id.0, writer.fixed(plan))
                .expect("a string can be written to");
        }
        writer
            .details
            .into_iter()
            .flatten()
            .fold(text, |text, detail| text + "\n" + &detail)
    }
}
