//! The columns of a Spark table that declares none.

use super::field;
use super::options::CsvFormat;
use super::records::CsvRecord;
use crate::base::error::{Class, Result};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, Field};

impl CsvFormat {
    /// The columns as Spark finds them: named by the header or `_c0`, `_c1`, and strings unless
    /// `inferSchema` is on.
    pub fn discover(&self, files: &[(&String, &String)]) -> Result<Vec<Field>> {
        let records = files
            .iter()
            .map(|(file, text)| self.records(file, text))
            .collect::<Result<Vec<_>>>()?;
        let Some(first) = records.iter().flatten().next() else {
            let file = files[0].0;
            return Err(Class::WeirInvalidData.error(format!(
                "{file} is empty, so its table must declare its columns."
            )));
        };
        let bodies = records.iter().filter(|_| self.infer_schema);
        let mut rows: Vec<&CsvRecord> = bodies
            .flat_map(|file| file.iter().skip(self.header.into()))
            .collect();
        // A header that is repeated further down, as in files that were joined, has no say in the
        // types.
        if self.header && !self.syntax().multi_line {
            rows.retain(|row| row.fields != first.fields);
        }
        let field = |column| {
            let values = rows
                .iter()
                .filter_map(|row| row.fields.get(column))
                .filter(|text| !self.is_null(text));
            Field::new(
                self.column_name(first, column),
                self.infer(&values.collect::<Vec<_>>()),
            )
        };
        Ok((0..first.fields.len()).map(field).collect())
    }

    fn column_name(&self, first: &CsvRecord, column: usize) -> String {
        let name = &first.fields[column];
        if !self.header || self.is_null(name) {
            format!("_c{column}")
        } else if first
            .fields
            .iter()
            .filter(|other| self.dialect.same_name(name, other))
            .count()
            > 1
        {
            format!("{name}{column}")
        } else {
            name.to_owned()
        }
    }

    /// The first type, in Spark's order, that reads every value.
    fn infer(&self, values: &[&str]) -> DataType {
        let digits = |text: &&str| text.trim_start_matches(['+', '-', '0']).len();
        let Some(digits_max) = values.iter().map(digits).max() else {
            return DataType::String;
        };
        let whole = DecimalType {
            precision: digits_max.clamp(1, MAX_PRECISION.into()) as u8,
            scale: 0,
        };
        let fits = |text: &str, data_type| {
            // Reading is more lenient than inference: it rounds 1.5 to a whole decimal and takes
            // 2024 for a date.
            let has_shape = match data_type {
                _ if self.times.has(data_type) => true,
                DataType::Decimal(_) => text.parse::<i128>().is_ok(),
                DataType::Date => field::is_bare_date(text),
                DataType::Instant(_) => text.contains('-'),
                _ => true,
            };
            has_shape && self.times.read(self.dialect, text, data_type).is_some()
        };
        let numbers = [
            DataType::Int,
            DataType::BigInt,
            DataType::Decimal(whole),
            DataType::Double,
        ];
        let mut candidates =
            numbers
                .into_iter()
                .chain([DataType::Date, DataType::Instant(6), DataType::Boolean]);
        candidates
            .find(|&data_type| values.iter().all(|text| fits(text, data_type)))
            .unwrap_or(DataType::String)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::error::comma_list;
    use crate::formats::testing::{SPARK, format};

    fn columns(options: &[(&str, &str)], text: &str) -> String {
        let fields = format(SPARK, options)
            .discover(&[(&"t.csv".into(), &text.into())])
            .unwrap();
        comma_list(
            fields
                .iter()
                .map(|field| format!("{} {}", field.name, SPARK.type_name(field.data_type))),
        )
    }

    #[test]
    fn names_come_from_the_header_or_the_position() {
        assert_eq!(columns(&[], "a,b\n1,2"), "_c0 string, _c1 string");
        assert_eq!(
            columns(&[("header", "true")], "a,,A,b\n1,2,3,4"),
            "a0 string, _c1 string, A2 string, b string"
        );
    }

    #[test]
    fn types_widen_until_every_value_fits() {
        let text = "a,b,c,d,e,f,g,h,i\n007,1,1,1,2024-01-01,2024-01-01,true,,1\n,3000000000,\
                    12345678901234567890,1.5,2024-01-02,2024-01-02 10:00:00,FALSE,,x";
        assert_eq!(
            columns(&[("header", "true"), ("inferSchema", "true")], text),
            "a int, b bigint, c decimal(20,0), d double, e date, f timestamp, g boolean, h \
             string, i string"
        );
    }
}
