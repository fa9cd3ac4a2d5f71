"""Runs a job on Spark."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from .check import Result, outline, print_row
from .job import Job, Refusal, Status, format_of, warn_of_layout
from .script import Statement, split

ALWAYS = {
    # The script's CREATE and DROP must not reach the tables of the cluster's metastore.
    "spark.sql.catalogImplementation": "in-memory",
    # As in Weir, ${...} is only text.
    "spark.sql.variable.substitute": "false",
    "spark.sql.datetime.java8API.enabled": "true",
}
ON_THIS_MACHINE = {
    "spark.master": "local[4]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}


def run(job: Job) -> None:
    with query_of(job) as query:
        if job.options.save:
            query.write.parquet(job.options.save)
            return
        print_row(query.columns)
        for row in as_text(query).toLocalIterator(prefetchPartitions=True):
            print_row(row)


def collect(job: Job) -> Result:
    with query_of(job) as query:
        # A cast on top of the query would change the plan that is compared, so its rows are cast afterwards.
        spark, rows = query.sparkSession, query._jdf.collectAsList()
        collected = DataFrame(spark._jsparkSession.createDataFrame(rows, query._jdf.schema()), spark)
        plan = list(operators(query._jdf.queryExecution().executedPlan()))
        print("Spark's final plan:", *outline(plan), sep="\n  ", file=sys.stderr)
        columns = [(field.name, field.dataType.simpleString()) for field in query.schema]
        return Result(columns, [tuple(row) for row in as_text(collected).collect()], plan)


@contextmanager
def query_of(job: Job) -> Iterator[DataFrame]:
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if not is_submitted:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {**({} if is_submitted else ON_THIS_MACHINE), **ALWAYS, "spark.sql.warehouse.dir": job.output}
    spark = None
    try:
        spark = SparkSession.builder.appName("Weir").config(map=settings | job.settings).getOrCreate()
        *setup, query = job.statements
        for statement in setup:
            carry_out(spark, job, statement)
        yield spark.sql(query.text)
    except PySparkException as error:
        raise Refusal(f"Spark says: {error}") from None
    except Py4JJavaError as error:
        raise Refusal(f"Spark says: {error.java_exception.getMessage()}") from None
    finally:
        if spark:
            spark.stop()


def carry_out(spark: SparkSession, job: Job, statement: Statement) -> None:
    path, table = job.full_data.get(statement.table), job.table_of(statement)
    if path is None:
        spark.sql(job.located(statement))
    elif statement.starts_with("CREATE"):
        name, declared = "`" + statement.table.replace("`", "``") + "`", statement.word_after("USING").lower()
        if table and table["path"].startswith("data/") and declared and format_of(path) in (None, declared):
            warn_of_layout(statement)
            # Spark would read a bad row as NULLs, where Weir refuses it.
            [located] = split(job.located(statement), is_spark=True)
            spark.sql(located.with_option("mode", "FAILFAST"))
        else:
            # Nothing says how to read these files, so they have to.
            reader = spark.read.format(format_of(path) or "parquet").options(header=True, inferSchema=True)
            reader.load(path).createOrReplaceTempView(name)
        if not spark.table(name).inputFiles():
            raise Refusal(f"--table points `{statement.table}` at {path}, where there is no file.", Status.WRONG_CALL)
    else:
        print(f"Left out. {statement.words[0]} on `{statement.table}`, which --table names.", file=sys.stderr)


def as_text(frame: DataFrame) -> DataFrame:
    names = [f"c{position}" for position in range(len(frame.columns))]
    return frame.toDF(*names).selectExpr(*(f"CAST({name} AS STRING)" for name in names))


def kind_of(thing: JavaObject) -> str:
    return thing.getClass().getSimpleName().rstrip("$")


def operators(node: JavaObject, depth: int = 0) -> Iterator[tuple[int, str]]:
    """The plan as Weir reports it: with the insides of stages, and without the nodes that only wrap another."""
    kind = kind_of(node)
    if kind == "AdaptiveSparkPlanExec":
        inputs = [node.executedPlan()]
    elif kind.endswith("QueryStageExec"):
        inputs = [node.plan()]
    else:
        children = node.children()
        inputs = [children.apply(position) for position in range(children.size())]
    if kind not in ("AdaptiveSparkPlanExec", "ResultQueryStageExec", "WholeStageCodegenExec", "InputAdapter"):
        yield depth, label(node, kind)
        depth += 1
    for below in inputs:
        yield from operators(below, depth)


def label(node: JavaObject, kind: str) -> str:
    """The node's name, and what adaptive execution can change about it."""
    details = []
    if kind == "ShuffleExchangeExec":
        scheme, count = kind_of(node.outputPartitioning()), node.outputPartitioning().numPartitions()
        spelt = {"SinglePartition": scheme, "RoundRobinPartitioning": f"{scheme}({count})"}
        details = [spelt.get(scheme, f"{scheme.lower()}({count})")]
    elif kind == "AQEShuffleReadExec":
        details = [node.stringArgs().mkString(" ")]
    elif kind == "CoalesceExec":
        details = [str(node.numPartitions())]
    elif kind.endswith("JoinExec"):
        side = "" if kind == "SortMergeJoinExec" else node.buildSide().toString()
        details = [node.joinType().toString().partition("(")[0], side]
    return " ".join([node.nodeName().strip(), *details]).strip()
