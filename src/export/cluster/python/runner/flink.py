"""Runs a job on Flink."""

import os
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyflink.common import Configuration
from pyflink.table import EnvironmentSettings, TableEnvironment, TableResult
from pyflink.util.exceptions import JavaException

from .check import Result, Row, print_row
from .job import Job, Refusal, Status, format_of, warn_of_layout
from .script import Statement

ON_THIS_MACHINE = dict.fromkeys(
    ("rest.address", "rest.bind-address", "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"),
    "127.0.0.1",
)
#: Ample for the tasks to start and read what Weir exports.
READING_SECONDS = 20


def run(job: Job) -> None:
    with environment_of(job) as environment:
        result = environment.execute_sql(job.statements[-1].text)
        if job.statements[-1].starts_with("INSERT"):
            with stopped_in_time(job, result):
                result.wait()
            return
        print_row(["op", *result.get_resolved_schema().get_column_names()])
        for kind, row in changes(job, result):
            print_row([kind, *row])


def collect(job: Job) -> Result:
    # With checkpoints on, a job that fails would restart for ever, and the check would never end.
    job.settings["restart-strategy.type"] = "none"
    with environment_of(job) as environment:
        query = job.statements[-1].text
        if job.sink:
            # The INSERT is planned, so that a sink which cannot take the rows fails the check.
            environment.explain_sql(query)
        result = environment.execute_sql(job.sink["query"] if job.sink else query)
        columns = []
        for column in result._j_table_result.getResolvedSchema().getColumns():
            kind = column.getDataType().getLogicalType().asSummaryString()
            columns.append((column.getName(), re.sub(r" NOT NULL| \*\w+\*", "", kind)))
        return Result(columns, final_table(changes(job, result), job.sink and job.sink["key"]))


def final_table(changelog: Iterator[tuple[str, Row]], key: list[int] | None) -> list[Row]:
    table: Counter[Row] = Counter()
    for kind, row in changelog:
        # Taken out and put back, so that the newest rows come last.
        count = table.pop(row, 0) + (1 if kind.startswith("+") else -1)
        if count < 0:
            raise Refusal(f"Flink took back a row that it had not given: {row}.")
        if count:
            table[row] = count
    return list({tuple(row[at] for at in key): row for row in table}.values() if key else table.elements())


@contextmanager
def environment_of(job: Job) -> Iterator[TableEnvironment]:
    try:
        configuration = Configuration()
        for key, value in job.settings.items():
            configuration.set_string(key, value)
        builder = EnvironmentSettings.new_instance().with_configuration(configuration)
        environment = TableEnvironment.create(builder.build())
        if environment.get_config().get("execution.target", "local") == "local":
            # Flink would choose this itself, and then the slots would not match it.
            width = job.settings.setdefault("parallelism.default", str(os.cpu_count() or 1))
            environment.get_config().set("parallelism.default", width)
            for key, value in ({"taskmanager.numberOfTaskSlots": str(widest(job))} | ON_THIS_MACHINE).items():
                environment.get_config().set(key, job.settings.get(key, value))
        for statement in job.statements[:-1]:
            is_pointed = statement.table in job.full_data
            environment.execute_sql(pointed(job, statement) if is_pointed else job.located(statement))
        yield environment
    except (JavaException, Py4JError) as error:
        causes = re.findall(r"^(?:Caused by: |: )?((?:\w+\.)+\w+: .*)", str(error), re.MULTILINE)
        raise Refusal("Flink says: " + ("\n  ".join(dict.fromkeys(causes)) or str(error))) from None


def widest(job: Job) -> int:
    """The slots that the job needs. With fewer it would wait in silence."""
    script = " ".join(statement.text for statement in job.statements)
    widths = [job.settings.get("parallelism.default", ""), *re.findall(r"'scan.parallelism' *= *'(\d+)'", script)]
    return max((int(width) for width in widths if width.isdecimal()), default=1)


def pointed(job: Job, statement: Statement) -> str:
    """The declaration of a table that --table names. It keeps its format, unless the path has another."""
    path, table, words = job.full_data[statement.table], job.table_of(statement), statement.words
    starts = [at for at in range(len(words) - 1) if words[at : at + 2] == ["WITH", "("]]
    if not starts:
        raise Refusal(f"--table names `{statement.table}`, which is a view. Name its table.", Status.WRONG_CALL)
    first, last = starts[-1], words.index(")", starts[-1])
    strings = [token[0][1:-1].replace("''", "'") for token in statement.tokens[first + 2 : last : 2]]
    options = dict(table and table["declared"] or zip(strings[::2], strings[1::2]))
    wanted = format_of(path)
    if options.get("connector") != "filesystem" or (wanted and not options.get("format", "").endswith(wanted)):
        options = {"connector": "filesystem", "format": wanted or "json"}
    else:
        warn_of_layout(statement)
    pairs = (" = ".join(map(statement.literal, pair)) for pair in (options | {"path": path}).items())
    return statement.replacing(first, last, f"WITH ({', '.join(pairs)})")


def changes(job: Job, result: TableResult) -> Iterator[tuple[str, Row]]:
    # Python's own rows would print their values in Python's way. This converter is the planner's CAST to STRING.
    inner = result._j_table_result
    rows, converter = inner.collectInternal(), inner.getRowDataToStringConverter()
    with stopped_in_time(job, result):
        while rows.hasNext():
            row = rows.next()
            texts = enumerate(converter.convert(row))
            values = tuple(None if text == "<NULL>" and row.isNullAt(at) else text for at, text in texts)
            yield row.getRowKind().shortString(), values


@contextmanager
def stopped_in_time(job: Job, result: TableResult) -> Iterator[None]:
    """Cancels a job that has no end once it has had its time, which ends the block."""
    seconds, client, stopped = job.options.seconds, result.get_job_client(), threading.Event()
    if seconds is None and job.settles_in_ms is not None and not job.full_data:
        seconds = READING_SECONDS + job.settles_in_ms / 1000

    def stop() -> None:
        # PyFlink's own JobStatus lacks INITIALIZING.
        while client._j_job_client.getJobStatus().get().name() in ("INITIALIZING", "CREATED"):
            time.sleep(0.2)
        time.sleep(seconds)
        stopped.set()
        client.cancel().result()

    if seconds and client:
        print(f"The job will be stopped after {seconds:g} s. --seconds changes that.", file=sys.stderr)
        threading.Thread(target=stop, daemon=True).start()
    try:
        yield
    except (JavaException, Py4JError):
        if not stopped.is_set():
            raise
