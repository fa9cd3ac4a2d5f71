"""Runs query.sql, which Weir exported, on real Spark or Flink."""

import argparse
import importlib
import sys
from pathlib import Path

# `flink run` starts this file through a link in another folder.
FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER))
sys.dont_write_bytecode = True

from runner import check  # noqa: E402
from runner.job import Job, Refusal, Status  # noqa: E402
from runner.terminal import Escaping  # noqa: E402

EXIT_STATUS = """exit status: 0 on success; 1 if the job fails or its result differs from Weir's; 2 for a wrong call;
3 if the results cannot be compared"""


def pair(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not key or not value:
        raise argparse.ArgumentTypeError("it needs a name, `=` and a value")
    return key, value


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run.py", description=__doc__, epilog=EXIT_STATUS)
    add, either = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    pairs = {"type": pair, "action": "append", "default": []}
    either("--check", action="store_true", help="compare the rows, and Spark's final plan, with Weir's")
    either("--table", metavar="NAME=PATH", help="point a table or a view at other files", **pairs)
    add("--set", metavar="KEY=VALUE", help="a setting, which wins over the script's", **pairs)
    add("--data", metavar="PATH", help="a copy of data/ that the whole cluster can read")
    add("--output", metavar="PATH", help="where the script's tables are written; by default, under output/")
    add("--save", metavar="PATH", help="Spark: write the result there as Parquet, and do not print it")
    add("--seconds", type=float, metavar="N", help="Flink: stop a job that has no end after this long; 0 for never")
    return parser.parse_args()


def main() -> Status:
    sys.stdout = Escaping(sys.stdout)
    sys.stderr = Escaping(sys.stderr)
    options = arguments()
    try:
        job = Job.load(FOLDER, options)
        for sentence in job.left_out:
            print(f"Left out. {sentence}", file=sys.stderr)
        try:
            engine = importlib.import_module(f"runner.{job.engine}")
        except ModuleNotFoundError as error:
            raise Refusal(f"{error}. Run: {sys.executable} -m pip install {job.requirement}") from None
        if not options.check:
            engine.run(job)
            return Status.SUCCESS
        expected = check.load_expected(FOLDER)
        return check.report(expected, expected and engine.collect(job), job.doubts)
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        return refusal.status
    except KeyboardInterrupt:
        return Status.INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
