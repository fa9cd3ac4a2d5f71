//! The two real engines that a folder can be for, and the fixed files that each gets.

/// The path and text of each Python file that both engines use.
const SHARED_RUNNER: [(&str, &str); 5] = [
    ("run.py", include_str!("python/run.py")),
    ("runner/check.py", include_str!("python/runner/check.py")),
    ("runner/job.py", include_str!("python/runner/job.py")),
    ("runner/script.py", include_str!("python/runner/script.py")),
    (
        "runner/terminal.py",
        include_str!("python/runner/terminal.py"),
    ),
];

pub struct ExportTarget {
    pub name: &'static str,
    /// The Python package, in the version that Weir follows.
    pub requirement: &'static str,
    /// The command that sends the job to a cluster.
    submit: &'static str,
    /// The path and text of the Python file that drives this engine.
    runner: (&'static str, &'static str),
}

pub const SPARK: ExportTarget = ExportTarget {
    name: "Spark",
    requirement: "pyspark==4.3.0",
    submit: "spark-submit run.py",
    runner: ("runner/spark.py", include_str!("python/runner/spark.py")),
};

pub const FLINK: ExportTarget = ExportTarget {
    name: "Flink",
    requirement: "apache-flink==2.3.0",
    submit: "flink run -py run.py",
    runner: ("runner/flink.py", include_str!("python/runner/flink.py")),
};

impl ExportTarget {
    pub fn python_files(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        SHARED_RUNNER.into_iter().chain([self.runner])
    }

    pub fn readme(&self, left_out: &[String], doubts: &[&str]) -> String {
        let mut text = include_str!("README.txt")
            .replace("{engine}", self.name)
            .replace("{submit}", self.submit);
        text += if left_out.is_empty() {
            "\nNothing was left out.\n"
        } else {
            "\nLeft out:\n"
        };
        for sentence in left_out {
            text += &format!("- {sentence}\n");
        }
        if !doubts.is_empty() {
            text += "\nThe rows cannot be compared with Weir's:\n";
        }
        for sentence in doubts {
            text += &format!("- {sentence}\n");
        }
        text
    }
}
