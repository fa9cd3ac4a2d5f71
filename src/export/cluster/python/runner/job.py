"""What to run: the exported folder, with the command line's changes."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, TypedDict

from .script import Statement, split

TIME_ZONES = ("spark.sql.session.timeZone", "table.local-time-zone")
FORMATS = ("csv", "json", "parquet", "orc", "avro")


class Status(IntEnum):
    SUCCESS = 0
    FAILURE = 1
    WRONG_CALL = 2
    NOT_COMPARABLE = 3
    INTERRUPTED = 130


class Refusal(Exception):
    """A failure whose message says all that there is to say."""

    def __init__(self, message: str, status: Status = Status.FAILURE) -> None:
        super().__init__(message)
        self.status = status


class Table(TypedDict):
    name: str
    #: As query.sql has it, under data/ or output/.
    path: str
    #: The table's own options, if Weir wrote its rows in another format.
    declared: list[list[str]] | None


class Sink(TypedDict):
    #: Gives the rows that the script's INSERT would write.
    query: str
    #: The positions of the columns by which a row replaces another.
    key: list[int] | None


@dataclass
class Job:
    engine: str
    requirement: str
    left_out: list[str]
    #: Why the rows cannot be compared with Weir's.
    doubts: list[str]
    settings: dict[str, str]
    #: All but SET. The last is the query.
    statements: list[Statement]
    tables: list[Table]
    sink: Sink | None
    #: For a job that has no end, how long its settings can hold a row back.
    settles_in_ms: int | None
    #: The address of each table that --table names.
    full_data: dict[str, str]
    data: str
    output: str
    options: argparse.Namespace
    #: Deletes a check's output when the program ends.
    scratch: tempfile.TemporaryDirectory | None

    @staticmethod
    def load(folder: Path, options: argparse.Namespace) -> "Job":
        manifest = read_json(folder / "manifest.json")
        is_spark = manifest["engine"] == "spark"
        script = split(read(folder / "query.sql"), is_spark)
        statements = [statement for statement in script if not statement.starts_with("SET")]
        if not statements:
            raise Refusal("query.sql has no query.")
        if options.save and (options.check or not is_spark):
            raise Refusal("--save is for Spark, and not with --check.", Status.WRONG_CALL)

        # Weir's defaults suit its small data. At full size only the time zone stays, since it changes the rows.
        settings = {key: value for key, value in manifest["defaults"].items() if key in TIME_ZONES or not options.table}
        settings.update(statement.setting() for statement in script if statement.starts_with("SET"))
        settings.update(options.set)

        declared = [statement.table for statement in statements if statement.starts_with("CREATE")]
        full_data = {name.lower() if is_spark else name: address(path) for name, path in options.table}
        if unknown := full_data.keys() - declared:
            known = ", ".join(filter(None, declared)) or "none"
            raise Refusal(f"--table names `{min(unknown)}`, and the script's tables are: {known}.", Status.WRONG_CALL)

        scratch = tempfile.TemporaryDirectory(prefix="weir-") if options.check else None
        output = options.output or (scratch.name if scratch else folder / "output" / time.strftime("%Y%m%d-%H%M%S"))
        return Job(
            **{field: manifest[field] for field in ("engine", "requirement", "left_out", "doubts", "tables")},
            sink=manifest.get("sink"),
            settles_in_ms=manifest.get("settles_in_ms"),
            settings=settings,
            statements=statements,
            full_data=full_data,
            data=address(options.data or folder / "data"),
            output=address(output),
            options=options,
            scratch=scratch,
        )

    def table_of(self, statement: Statement) -> Table | None:
        """The table with a path that the statement declares."""
        is_declared = statement.starts_with("CREATE")
        found = (table for table in self.tables if is_declared and statement.fold(table["name"]) == statement.table)
        return next((table for table in found if statement.has_string(table["path"])), None)

    def located(self, statement: Statement) -> str:
        """The statement's text, with its table's path as the cluster knows it."""
        table = self.table_of(statement)
        if table is None:
            return statement.text
        parent, name = table["path"].split("/")
        usual = f"{self.data if parent == 'data' else self.output}/{name}"
        return statement.replacing_string(table["path"], self.full_data.get(statement.table, usual))


def address(path: str | Path) -> str:
    """Without a scheme, a cluster would look for the path in its own default file system."""
    text = str(path)
    return text.rstrip("/") if "://" in text else "file:///" + Path(text).resolve().as_posix().lstrip("/")


def format_of(path: str) -> str | None:
    suffixes = path.lower().replace(".jsonl", ".json").rpartition("/")[2].split(".")[1:]
    return next((suffix for suffix in suffixes if suffix in FORMATS), None)


def warn_of_layout(statement: Statement) -> None:
    """An import rewrites its file, so the full data may well be laid out otherwise than the script says."""
    advice = "If its header, delimiter or dates differ from those in data/, change its options in query.sql."
    print(f"`{statement.table}` is read as query.sql declares it. {advice}", file=sys.stderr)


def read(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Refusal(f"{path} cannot be read: {error}. run.py needs its whole folder.") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read(path))
    except json.JSONDecodeError as error:
        raise Refusal(f"{path} is not JSON: {error}.") from None
