"""The parts of an exported folder's Python that need no engine: the verdicts, and the cutting of scripts."""

import contextlib
import io
import sys
import unittest
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "src/export/cluster/python"))

from runner.check import Result, report  # noqa: E402
from runner.job import Status  # noqa: E402
from runner.script import split  # noqa: E402
from runner.terminal import Escaping  # noqa: E402

NORTH, SOUTH = ("north", "0.3"), ("south", None)
WEIR = Result([("shop", "string"), ("total", "double")], [NORTH, SOUTH], [(0, "HashAggregate"), (1, "Range")])


class Verdicts(unittest.TestCase):
    def check(self, weir: Result | None, real: Result | None, status: Status, shown: str, *doubts: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(report(weir, real, list(doubts)), status)
        self.assertIn(shown, printed.getvalue())

    def test_rows_may_come_in_any_order_and_a_sum_may_round_otherwise(self) -> None:
        self.check(WEIR, replace(WEIR, rows=[SOUTH, ("north", "0.30000000000000004")]), Status.SUCCESS, "SAME")

    def test_a_row_that_is_missing_repeated_or_changed_is_shown(self) -> None:
        self.check(WEIR, replace(WEIR, rows=[NORTH]), Status.FAILURE, '- ["south", null]')
        self.check(WEIR, replace(WEIR, rows=[NORTH, NORTH, SOUTH]), Status.FAILURE, '+ ["north", "0.3"]')
        self.check(WEIR, replace(WEIR, rows=[("north", "0.3001"), SOUTH]), Status.FAILURE, '+ ["north", "0.3001"]')

    def test_a_sorted_result_has_to_keep_its_order(self) -> None:
        self.check(replace(WEIR, sorted_by=[0]), replace(WEIR, rows=[SOUTH, NORTH]), Status.FAILURE, "from row 1")

    def test_the_same_rows_do_not_excuse_another_plan_or_type(self) -> None:
        self.check(WEIR, replace(WEIR, plan=[(0, "SortAggregate"), (1, "Range")]), Status.FAILURE, "+ SortAggregate")
        self.check(WEIR, replace(WEIR, columns=[("shop", "string"), ("total", "float")]), Status.FAILURE, "total float")

    def test_rows_in_doubt_never_pass(self) -> None:
        self.check(WEIR, WEIR, Status.NOT_COMPARABLE, "NOT COMPARABLE: Chance.", "Chance.")
        self.check(None, None, Status.NOT_COMPARABLE, "NOT COMPARABLE")

    def test_a_staged_run_is_still_held_to_the_exported_script(self) -> None:
        staged = replace(WEIR, rows=[NORTH, NORTH, SOUTH], unstaged_rows=WEIR.rows)
        self.check(staged, WEIR, Status.NOT_COMPARABLE, "the same 2 rows", "A crash.")
        self.check(staged, replace(WEIR, rows=[NORTH]), Status.FAILURE, "DIFFERENT", "A crash.")


class Terminal(unittest.TestCase):
    def test_a_control_character_is_spelled_out_and_a_line_break_is_not(self) -> None:
        shown = io.StringIO()
        print("\x1b[31m\x9b\ta", file=Escaping(shown), flush=True)
        self.assertEqual(shown.getvalue(), "\\x1b[31m\\x9b\ta\n")


class Scripts(unittest.TestCase):
    def test_only_a_bare_semicolon_ends_a_statement(self) -> None:
        script = "-- a;\nSELECT ';\\';', `;` /* ; */ FROM t;; SELECT 2 -- ;"
        self.assertEqual([it.text for it in split(script, True)], ["SELECT ';\\';', `;` /* ; */ FROM t", "SELECT 2"])
        self.assertEqual([it.text for it in split("SELECT '\\'; SELECT 2", False)], ["SELECT '\\'", "SELECT 2"])

    def test_statements_know_their_settings_and_tables(self) -> None:
        setting, create, insert = split("SET a.b = `x``;`; CREATE TEMP VIEW `My v` AS SELECT 1; INSERT INTO T SELECT 1", True)
        self.assertEqual((setting.setting(), create.table, insert.table), (("a.b", "x`;"), "my v", "t"))

    def test_an_option_is_added_to_any_form_of_declaration_unless_it_is_there(self) -> None:
        for given, wanted in [
            ("USING csv OPTIONS (path 'mode')", "USING csv OPTIONS (mode 'X', path 'mode')"),
            ("USING csv LOCATION 'p'", "USING csv OPTIONS (mode 'X') LOCATION 'p'"),
            ("USING CSV OPTIONS (path 'p', 'Mode' = 'Y')", "USING CSV OPTIONS (path 'p', 'Mode' = 'Y')"),
        ]:
            [create] = split(f"CREATE TABLE t (mode INT) {given}", True)
            self.assertEqual(create.word_after("USING"), "CSV")
            self.assertEqual(create.with_option("mode", "X"), f"CREATE TABLE t (mode INT) {wanted}")
