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

/// The text of a query, with its placeholders `:1`, `:2` and so on filled in.
fn query(number: i32, parameters: &str, scale: f64) -> String {
    let mut values: Vec<String> = parameters.split(',').map(str::to_owned).collect();
    if number == 11 {
        let fraction = 0.0001 / scale;
        values.push(format!("{fraction:.10}"));
    }
    let mut text = queries::query(number)
        .expect("TPC-H has 22 queries")
        .to_owned();
    // The last placeholder is filled first, because `:1` is the start of `:10`.
    for (index, value) in values.iter().enumerate().rev() {
        text = text.replace(&format!(":{}", index + 1), value);
    }
    // Neither Spark nor DuckDB takes the precision of Q1's interval.
    let text = text.replace("day (3)", "day");
    // Q15 has to end in its query, and to be repeatable.
    text.replace("drop view revenue:s;", "")
        .replace("create view", "create or replace view")
        .replace("revenue:s", "revenue0")
}

fn write_rows(path: &Path, rows: impl Iterator<Item = impl Display>) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for row in rows {
        writeln!(file, "{row}")?;
    }
    file.flush()
}

fn write_tables(folder: &Path, scale: f64) -> io::Result<()> {
    // Each table has types of its own, which no trait unites, so this cannot be a function.
    macro_rules! table {
        ($file:literal, $generator:ident, $format:ident) => {
            // The whole table is part 1 of 1.
            let generator = generators::$generator::new(scale, 1, 1);
            write_rows(&folder.join($file), generator.iter().map(csv::$format::new))?;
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
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, scale, folder] = &arguments[..] else {
        return Err("give a scale factor and a folder".into());
    };
    let scale: f64 = scale.parse()?;
    let folder = Path::new(folder);

    fs::create_dir_all(folder)?;
    write_tables(folder, scale)?;
    for (number, parameters) in (1..).zip(PARAMETERS) {
        let path = folder.join(format!("q{number}.sql"));
        fs::write(path, query(number, parameters, scale))?;
    }
    Ok(())
}
