//! The examples that `--help` shows under each command. A test checks that each is a valid call.

pub const OVERVIEW: &str = "\
Examples:
  weir lessons
  weir run --lesson adaptive-join
  weir run clicks.toml --set parallelism.default=3 --json
  weir run --mode batch --table sales=sales.csv --sql 'SELECT shop, sum(amount) FROM sales GROUP \
                            BY shop'
  weir link clicks.toml
  weir export clicks.toml --out clicks
  weir find-failure --lesson barriers --set execution.checkpointing.mode=AT_LEAST_ONCE

A scenario file such as clicks.toml comes from the File tab of the page, or is written by hand.

Exit status: 0 on success, 1 if the scenario is refused or its query fails, 2 for a wrong call.";

pub const RUN: &str = "\
Examples:
  weir run --lesson adaptive-join --log
  weir run clicks.toml --set parallelism.default=3 --json
  weir run --mode batch --sql 'SELECT id % 3, count(*) FROM range(1000) GROUP BY 1'
  weir run --mode batch --table sales=sales.csv --sql 'SELECT shop, sum(amount) FROM sales GROUP \
                       BY shop'
  weir run '#lesson=barriers'";

pub const FIND_FAILURE: &str = "\
Examples:
  weir find-failure --lesson barriers --set execution.checkpointing.mode=AT_LEAST_ONCE
  weir find-failure clicks.toml --runs 1000 --json";

pub const LINK: &str = "\
Examples:
  weir link clicks.toml
  weir link --lesson barriers --set parallelism.default=3";

pub const EXPORT: &str = "\
Examples:
  weir export --lesson adaptive-join --out join
  weir export clicks.toml --set parallelism.default=3 --out clicks --force
  weir export --mode batch --sql 'SELECT sum(id) FROM range(1000000000)' --out sum --no-result

Then, in that folder:
  pip install -r requirements.txt
  python run.py --check
  spark-submit run.py --table sales=s3a://shop/sales
  flink run -py run.py";

pub const LESSONS: &str = "\
Examples:
  weir lessons
  weir run --lesson barriers --log";

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use crate::cli::arguments::CommandLine;

    /// Splits a line as a shell would, if it has only single quotes.
    fn words(line: &str) -> Vec<&str> {
        let mut words = Vec::new();
        for (position, piece) in line.split('\'').enumerate() {
            let is_quoted = position % 2 == 1;
            if is_quoted {
                words.push(piece);
            } else {
                words.extend(piece.split_whitespace());
            }
        }
        words
    }

    #[test]
    fn every_command_has_examples_that_are_valid_calls() {
        let weir = CommandLine::command();
        for command in weir.get_subcommands().chain([&weir]) {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            let calls: Vec<&str> = help
                .lines()
                .filter(|line| line.starts_with("  weir "))
                .collect();
            assert!(!calls.is_empty(), "`{command}` has no examples");
            for call in calls {
                CommandLine::command()
                    .try_get_matches_from(words(call))
                    .unwrap_or_else(|error| panic!("{call}: {error}"));
            }
        }
    }
}
