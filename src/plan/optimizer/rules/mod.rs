//! The optimizer's rules: one file for each, named after the Catalyst rule that it mirrors.
//!
//! Each file opens with what the rule does, a plan before and after, when it must not apply, and
//! what it relies on having run first. Plans are drawn as Spark prints them, with the root on top
//! and rows flowing upwards. The order of the rules is in the parent module.
//!
//! Weir has far fewer rules than Catalyst. Where one rule here does the work of several, its file
//! names them.

pub mod boolean_simplification;
pub mod collapse_project;
pub mod collapse_repartition;
pub mod collapse_window;
pub mod column_pruning;
pub mod combine_unions;
pub mod constant_folding;
pub mod convert_to_local_relation;
pub mod cost_based_join_reorder;
pub mod eliminate_limits;
pub mod eliminate_outer_join;
pub mod eliminate_resolved_hint;
pub mod eliminate_sorts;
pub mod eliminate_subquery_aliases;
pub mod infer_filters_from_constraints;
pub mod infer_window_group_limit;
pub mod limit_push_down;
pub mod limit_push_down_through_window;
pub mod merge_subplans;
pub mod optimize_one_row_plan;
pub mod propagate_empty_relation;
pub mod prune_filters;
pub mod push_down_left_semi_anti_join;
pub mod push_down_predicates;
pub mod push_extra_predicate_through_join;
pub mod push_predicate_through_join;
pub mod push_projection_through_union;
pub mod remove_literal_from_group_expressions;
pub mod remove_redundant_aggregates;
pub mod reorder_join;
pub mod replace_except_with_filter;
pub mod rewrite_correlated_scalar_subquery;
pub mod rewrite_distinct_aggregates;
pub mod rewrite_lateral_subquery;
pub mod rewrite_predicate_subquery;
pub mod rewrite_with_expression;
pub mod transpose_window;
pub mod unwrap_cast_in_binary_comparison;
