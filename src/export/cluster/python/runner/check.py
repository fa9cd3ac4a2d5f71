"""Compares a real engine's result with Weir's."""

import difflib
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .job import Status, read_json
from .terminal import printable

#: Values are text, as the engine's CAST(x AS STRING) gives it.
Row = tuple[str | None, ...]

ROWS_SHOWN = 20
#: A sum of floating-point numbers depends on the order of its terms.
TOLERANCES = {"double": 1e-9, "float": 1e-6}


@dataclass
class Result:
    #: Each has a name and a type.
    columns: list[tuple[str, str]]
    rows: list[Row]
    #: Spark's operators, parents first, each with its depth.
    plan: list[tuple[int, str]] | None = None
    #: The positions of the columns that ORDER BY sorts by.
    sorted_by: list[int] = field(default_factory=list)
    #: Weir's rows without what only the simulator has, if that makes them others.
    unstaged_rows: list[Row] | None = None


def load_expected(folder: Path) -> Result | None:
    saved = read_json(folder / "expected.json")
    if saved is None:
        return None
    columns, rows, plan = ([tuple(item) for item in saved.get(part, [])] for part in ("columns", "rows", "plan"))
    unstaged = saved.get("unstaged_rows")
    return Result(columns, rows, plan or None, saved.get("sorted_by", []), unstaged and list(map(tuple, unstaged)))


def report(weir: Result | None, real: Result | None, doubts: list[str]) -> Status:
    """Prints each difference, and last the verdict."""
    differences: dict[str, list[str]] = {}
    if weir and real:
        differences["columns"] = unified(*([" ".join(column) for column in it.columns] for it in (weir, real)))
        differences["rows"] = row_differences(weir, real) or order_differences(weir, real)
        if weir.unstaged_rows is not None:
            differences["rows of the exported script"] = row_differences(replace(weir, rows=weir.unstaged_rows), real)
        if weir.plan and not doubts:
            differences["final plan"] = unified(outline(weir.plan), outline(real.plan or []))
    for part, lines in differences.items():
        if lines:
            print(f"Differences in the {part} (- Weir, + real):", *map(printable, lines), sep="\n  ")

    differing = [part for part, lines in differences.items() if lines and not (doubts and part == "rows")]
    if differing:
        print(f"DIFFERENT: the {' and the '.join(differing)}.")
        return Status.FAILURE
    if doubts or not weir or not real:
        if weir and weir.unstaged_rows is not None:
            print(f"Given only the exported script, Weir has the same {counted(len(weir.unstaged_rows), 'row')}.")
        print("NOT COMPARABLE:", *doubts or ["expected.json holds no result."])
        return Status.NOT_COMPARABLE
    plan = f", and the final plan of {counted(len(weir.plan), 'operator')}" if weir.plan else ""
    print(f"SAME: the columns, {counted(len(real.rows), 'row')}{plan}.")
    return Status.SUCCESS


def row_differences(weir: Result, real: Result) -> list[str]:
    """The rows that only one side has, or has more often."""
    ours, theirs = Counter(weir.rows), Counter(real.rows)
    tolerances = tolerances_of(weir)

    def exact_part(row: Row) -> Row:
        return tuple(None if tolerance else value for value, tolerance in zip(row, tolerances))

    unmatched: dict[Row, list[Row]] = {}
    for row in (theirs - ours).elements():
        unmatched.setdefault(exact_part(row), []).append(row)
    missing = []
    for row in (ours - theirs).elements():
        candidates = unmatched.get(exact_part(row), [])
        partner = next((other for other in candidates if are_alike(row, other, tolerances)), None)
        if partner is None:
            missing.append(row)
        else:
            candidates.remove(partner)
    return listed("-", missing) + listed("+", [row for rows in unmatched.values() for row in rows])


def order_differences(weir: Result, real: Result) -> list[str]:
    tolerances = [tolerances_of(weir)[at] for at in weir.sorted_by]
    for number, rows in enumerate(zip(weir.rows, real.rows), 1):
        ours, theirs = (tuple(row[at] for at in weir.sorted_by) for row in rows)
        if not are_alike(ours, theirs, tolerances):
            return [f"The order differs from row {number} on.", *listed("-", rows[:1]), *listed("+", rows[1:])]
    return []


def tolerances_of(result: Result) -> list[float]:
    return [TOLERANCES.get(kind.lower(), 0.0) for _, kind in result.columns]


def are_alike(ours: Row, theirs: Row, tolerances: list[float]) -> bool:
    def is_near(a: str | None, b: str | None, tolerance: float) -> bool:
        try:
            return tolerance > 0 and math.isclose(float(a), float(b), rel_tol=tolerance)
        except (TypeError, ValueError):
            return False

    return len(ours) == len(theirs) and all(a == b or is_near(a, b, it) for a, b, it in zip(ours, theirs, tolerances))


def listed(sign: str, rows: Sequence[Row]) -> list[str]:
    lines = [f"{sign} {json.dumps(row, ensure_ascii=False)}" for row in rows[:ROWS_SHOWN]]
    return lines + ([f"{sign} and {len(rows) - ROWS_SHOWN} more"] if len(rows) > ROWS_SHOWN else [])


def unified(ours: list[str], theirs: list[str]) -> list[str]:
    return [] if ours == theirs else [line for line in difflib.ndiff(ours, theirs) if not line.startswith("?")]


def outline(plan: list[tuple[int, str]]) -> list[str]:
    return ["  " * depth + label for depth, label in plan]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_row(values: Iterable[str | None]) -> None:
    print("\t".join("NULL" if value is None else printable(value) for value in values), flush=True)
