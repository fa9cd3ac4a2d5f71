//! What `--help` shows under each command.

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

    use crate::cli::Arguments;

    /// As a shell would split it, given only single quotes.
    fn words(line: &str) -> Vec<&str> {
        let split = |(index, piece)| {
            if index % 2 == 1 {
                vec![piece]
            } else {
                str::split_whitespace(piece).collect()
            }
        };
        line.split('\'').enumerate().flat_map(split).collect()
    }

    #[test]
    fn every_command_has_examples_that_are_valid_calls() {
        let weir = Arguments::command();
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
                Arguments::command()
                    .try_get_matches_from(words(call))
                    .unwrap_or_else(|error| panic!("{call}: {error}"));
            }
        }
    }
}
