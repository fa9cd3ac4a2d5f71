//! Writes a ZIP archive whose files are stored without compression. A crate for the whole format
//! would be dead weight in the page.
//!
//! An archive holds each file behind a header, then a directory that repeats the headers with their
//! offsets, then a record that says where the directory is. All numbers are little-endian.

use crate::base::error::{Class, Error, Result};

const FILE_SIGNATURE: &[u8] = b"PK\x03\x04";
const DIRECTORY_ENTRY_SIGNATURE: &[u8] = b"PK\x01\x02";
const END_SIGNATURE: &[u8] = b"PK\x05\x06";

const VERSION: u16 = 20;
const NAMES_ARE_UTF8: u16 = 1 << 11;
const UNCOMPRESSED: u16 = 0;
const MIDNIGHT: u16 = 0;
/// 1 January 1980, the format's first day. With the real date, one scenario would give many
/// different archives.
const DATE: u16 = 1 << 5 | 1;

/// Packs files, each a path and a text, into a folder of the given name.
pub fn archive(folder: &str, files: &[(String, String)]) -> Result<Vec<u8>> {
    let mut archive: Vec<u8> = Vec::new();
    let mut directory: Vec<u8> = Vec::new();
    for (path, text) in files {
        let name = format!("{folder}/{path}");
        let header = file_header(&name, text)?;
        let offset = four_bytes(archive.len())?;

        archive.extend(FILE_SIGNATURE);
        archive.extend(&header);
        archive.extend(name.as_bytes());
        archive.extend(text.as_bytes());

        directory.extend(DIRECTORY_ENTRY_SIGNATURE);
        directory.extend(VERSION.to_le_bytes());
        directory.extend(&header);
        directory.extend([0; 10]); // The length of a comment, the number of a disk, and attributes.
        directory.extend(offset);
        directory.extend(name.as_bytes());
    }
    let file_count = two_bytes(files.len())?;
    let directory_offset = four_bytes(archive.len())?;
    archive.extend(&directory);

    archive.extend(END_SIGNATURE);
    archive.extend([0; 4]); // The numbers of this disk and of the directory's disk.
    archive.extend(file_count); // On this disk.
    archive.extend(file_count); // On all disks.
    archive.extend(four_bytes(directory.len())?);
    archive.extend(directory_offset);
    archive.extend([0; 2]); // The length of a comment.
    Ok(archive)
}

/// Encodes the fields that a file's header and its directory entry share.
fn file_header(name: &str, text: &str) -> Result<Vec<u8>> {
    let size = four_bytes(text.len())?;
    let mut header = Vec::new();
    for field in [VERSION, NAMES_ARE_UTF8, UNCOMPRESSED, MIDNIGHT, DATE] {
        header.extend(field.to_le_bytes());
    }
    header.extend(crc32fast::hash(text.as_bytes()).to_le_bytes());
    header.extend(size); // As stored.
    header.extend(size); // As extracted.
    header.extend(two_bytes(name.len())?);
    header.extend([0; 2]); // The length of extra fields.
    Ok(header)
}

fn two_bytes(number: usize) -> Result<[u8; 2]> {
    let number = u16::try_from(number).map_err(|_| too_large())?;
    Ok(number.to_le_bytes())
}

fn four_bytes(number: usize) -> Result<[u8; 4]> {
    let number = u32::try_from(number).map_err(|_| too_large())?;
    Ok(number.to_le_bytes())
}

fn too_large() -> Error {
    Class::WeirLimit.error("An archive holds at most 65,535 files and 4 GB. Use `weir export`.")
}
