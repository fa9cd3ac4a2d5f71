//! Infers the columns of a Spark CSV table that declares none, as Spark's `CSVInferSchema` does.
//!
//! The first record decides how many columns there are, and if it is a header, what they are
//! called. Every column is a STRING unless the option `inferSchema` is on. Then each gets the first
//! type that reads all of its values, so a single stray word makes a column of numbers a STRING.

use super::options::CsvFormat;
use super::records::CsvRecord;
use crate::base::error::{Class, Result};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, Field};
use crate::formats::field;

impl CsvFormat {
    /// Infers the columns from the name and the text of each file, of which there is at least one.
    pub fn discover(&self, files: &[(&String, &String)]) -> Result<Vec<Field>> {
        let mut records_by_file = Vec::new();
        for (file, text) in files {
            records_by_file.push(self.records(file, text)?);
        }
        let Some(first) = records_by_file.iter().flatten().next() else {
            let (file, _) = files[0];
            let message = format!("{file} is empty, so its table must declare its columns.");
            return Err(Class::WeirInvalidData.error(message));
        };

        let mut rows: Vec<&CsvRecord> = Vec::new();
        if self.infers_schema {
            for records in &records_by_file {
                rows.extend(records.iter().skip(usize::from(self.has_header)));
            }
        }
        // A header that is repeated further down, as in files that were joined, has no say in the
        // types.
        if self.has_header && !self.syntax().multi_line {
            rows.retain(|row| row.fields != first.fields);
        }

        let mut fields = Vec::new();
        for column in 0..first.fields.len() {
            let values: Vec<&str> = rows
                .iter()
                .filter_map(|row| row.fields.get(column))
                .filter(|text| !self.spells_null(text))
                .collect();
            let name = self.column_name(first, column);
            fields.push(Field::new(name, self.infer_type(&values)));
        }
        Ok(fields)
    }

    /// A column without a name is called `_c` and its position. Columns of the same name each get
    /// their position appended.
    fn column_name(&self, first: &CsvRecord, column: usize) -> String {
        let name = &first.fields[column];
        if !self.has_header || self.spells_null(name) {
            return format!("_c{column}");
        }
        let namesakes = first
            .fields
            .iter()
            .filter(|other| self.dialect.same_name(name, other));
        if namesakes.count() > 1 {
            format!("{name}{column}")
        } else {
            name.to_owned()
        }
    }

    /// The first type, in Spark's order, that reads every value.
    fn infer_type(&self, values: &[&str]) -> DataType {
        let digits = |text: &&str| text.trim_start_matches(['+', '-', '0']).len();
        let Some(most_digits) = values.iter().map(digits).max() else {
            return DataType::String;
        };
        let big_integer = DecimalType {
            precision: most_digits.clamp(1, MAX_PRECISION.into()) as u8,
            scale: 0,
        };
        let candidates = [
            DataType::Int,
            DataType::BigInt,
            DataType::Decimal(big_integer),
            DataType::Double,
            DataType::Date,
            DataType::TimestampLtz(6),
            DataType::Boolean,
        ];
        let reads_all =
            |&data_type: &DataType| values.iter().all(|text| self.suggests(text, data_type));
        candidates
            .into_iter()
            .find(reads_all)
            .unwrap_or(DataType::String)
    }

    /// Whether inference takes `text` for a value of this type. That is stricter than reading,
    /// which rounds 1.5 to a whole decimal and takes 2024 for a date.
    fn suggests(&self, text: &str, data_type: DataType) -> bool {
        let has_shape = match data_type {
            _ if self.times.has_pattern(data_type) => true,
            DataType::Decimal(_) => text.parse::<i128>().is_ok(),
            DataType::Date => field::is_bare_date(text),
            DataType::TimestampLtz(_) => text.contains('-'),
            _ => true,
        };
        has_shape && self.times.read(self.dialect, text, data_type).is_some()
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
