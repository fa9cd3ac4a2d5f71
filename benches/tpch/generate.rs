//! Writes TPC-H's tables as CSV and its 22 queries as SQL:
//! `cargo run --example tpch -- SCALE FOLDER`.

use std::error::Error;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tpchgen::q_and_a::queries;
use tpchgen::{csv, generators};

/// The specification's validation values for each query, but for Q11's fraction, which depends on
/// the scale.
const PARAMETERS: [&str; 22] = [
    "90",
    "15,BRASS,EUROPE",
    "BUILDING,1995-03-15",
    "1993-07-01",
    "ASIA,1994-01-01",
    "1994-01-01,0.06,24",
    "FRANCE,GERMANY",
    "BRAZIL,AMERICA,ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY",
    "MAIL,SHIP,1994-01-01",
    "special,requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9",
    "Brand#23,MED BOX",
    "300",
    "Brand#12,Brand#23,Brand#34,1,10,20",
    "forest,1994-01-01,CANADA",
    "SAUDI ARABIA",
    "13,31,23,29,30,18,17",
];

fn query(number: i32, parameters: &str, scale: f64) -> String {
    let mut values: Vec<String> = parameters.split(',').map(str::to_owned).collect();
    if number == 11 {
        values.push(format!("{:.10}", 0.0001 / scale));
    }
    let template = queries::query(number)
        .expect("TPC-H has 22 queries")
        .to_owned();
    // From the last, since `:1` is the start of `:10`.
    let fill = |text: String, (index, value): (usize, &String)| {
        text.replace(&format!(":{}", index + 1), value)
    };
    let text = values.iter().enumerate().rfold(template, fill);
    // Neither Spark nor DuckDB takes Q1's interval precision, and Q15 has to end in its query and
    // be repeatable.
    text.replace("day (3)", "day")
        .replace("drop view revenue:s;", "")
        .replace("create view", "create or replace view")
        .replace("revenue:s", "revenue0")
}

fn write_rows(path: &Path, mut rows: impl Iterator<Item = impl Display>) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    rows.try_for_each(|row| writeln!(file, "{row}"))?;
    file.flush()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, scale, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a scale factor and a folder".into());
    };
    let (scale, folder): (f64, _) = (scale.parse()?, Path::new(folder));
    fs::create_dir_all(folder)?;
    macro_rules! table {
        ($file:literal, $generator:ident, $format:ident) => {
            write_rows(
                &folder.join($file),
                generators::$generator::new(scale, 1, 1)
                    .iter()
                    .map(csv::$format::new),
            )?
        };
    }
    table!("region.csv", RegionGenerator, RegionCsv);
    table!("nation.csv", NationGenerator, NationCsv);
    table!("supplier.csv", SupplierGenerator, SupplierCsv);
    table!("customer.csv", CustomerGenerator, CustomerCsv);
    table!("part.csv", PartGenerator, PartCsv);
    table!("partsupp.csv", PartSuppGenerator, PartSuppCsv);
    table!("orders.csv", OrderGenerator, OrderCsv);
    table!("lineitem.csv", LineItemGenerator, LineItemCsv);
    for (number, parameters) in (1..).zip(PARAMETERS) {
        fs::write(
            folder.join(format!("q{number}.sql")),
            query(number, parameters, scale),
        )?;
    }
    Ok(())
}
