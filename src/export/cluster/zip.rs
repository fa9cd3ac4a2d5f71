//! A ZIP archive whose files are stored as they are. A crate for the whole format would be dead
//! weight in the page.

use crate::base::error::{Class, Result};

const VERSION: u16 = 20;
const NAMES_ARE_UTF8: u16 = 1 << 11;
/// 1 January 1980, the first that the format has. With a real date, one scenario would give many
/// archives.
const DATE: u16 = 1 << 5 | 1;

pub fn archive(folder: &str, files: &[(String, String)]) -> Result<Vec<u8>> {
    let too_large = || {
        Class::WeirLimit.error("An archive holds at most 65,535 files and 4 GB. Use `weir export`.")
    };
    let short = |count: usize| {
        u16::try_from(count)
            .map(u16::to_le_bytes)
            .map_err(|_| too_large())
    };
    let long = |count: usize| {
        u32::try_from(count)
            .map(u32::to_le_bytes)
            .map_err(|_| too_large())
    };
    let (mut bytes, mut directory): (Vec<u8>, Vec<u8>) = Default::default();
    for (path, text) in files {
        let (name, size, offset) = (
            format!("{folder}/{path}"),
            long(text.len())?,
            long(bytes.len())?,
        );
        let (method, time, checksum) = (0, 0, crc32fast::hash(text.as_bytes()).to_le_bytes());
        let start = [VERSION, NAMES_ARE_UTF8, method, time, DATE].map(u16::to_le_bytes);
        let header = [
            start.as_flattened(),
            &checksum,
            &size,
            &size,
            &short(name.len())?,
            &[0; 2],
        ]
        .concat();
        bytes.extend([b"PK\x03\x04", &header[..], name.as_bytes(), text.as_bytes()].concat());
        // The zeros are the length of a comment, the number of a disk, and attributes.
        directory.extend(
            [
                b"PK\x01\x02",
                &VERSION.to_le_bytes()[..],
                &header,
                &[0; 10],
                &offset,
                name.as_bytes(),
            ]
            .concat(),
        );
    }
    let (count, size, offset) = (
        short(files.len())?,
        long(directory.len())?,
        long(bytes.len())?,
    );
    bytes.extend(
        [
            &directory[..],
            b"PK\x05\x06",
            &[0; 4],
            &count,
            &count,
            &size,
            &offset,
            &[0; 2],
        ]
        .concat(),
    );
    Ok(bytes)
}
