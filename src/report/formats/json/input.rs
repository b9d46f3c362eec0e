//! From a reader to text, in whichever encoding a shell or an editor saved it.

use std::io::{self, ErrorKind, Read};

use super::{CUT_OFF, FOREIGN, invalid};
use crate::runtime::library;

const MAX_BYTES: usize = 256 << 20;

/// Reads to the end, unless the input is too large or plainly something else. Only the buffer is
/// the library's: what `input` allocates is the caller's.
pub(super) fn read(mut input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut chunk = [0; 16 << 10];
    loop {
        match input.read(&mut chunk) {
            Ok(0) => return Ok(bytes),
            Ok(length) => library(|| append(&mut bytes, &chunk[..length]))?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

fn append(bytes: &mut Vec<u8>, chunk: &[u8]) -> io::Result<()> {
    let is_first = bytes.len() < 4;
    if bytes.len() + chunk.len() > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(invalid(format!("larger than {limit} MiB, the limit for a report")));
    }
    bytes.try_reserve(chunk.len())?;
    bytes.extend_from_slice(chunk);
    // In any encoding, only a byte-order mark, padding and white space come before the brace.
    let is_filler = |byte: &&u8| b"\xef\xbb\xbf\xfe\xff\0 \t\r\n".contains(byte);
    if is_first && bytes.iter().find(|byte| !is_filler(byte)).is_some_and(|byte| *byte != b'{') {
        return Err(invalid(match bytes[..] {
            [0x1f, 0x8b, ..] => format!("{FOREIGN}: it is compressed with gzip"),
            _ => format!("{FOREIGN}: it does not start with '{{'"),
        }));
    }
    Ok(())
}

/// JSON starts with an ASCII character, so without a byte-order mark the zeros tell the encoding.
pub(super) fn decode(bytes: Vec<u8>) -> Result<String, String> {
    match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [_, 0, 0, 0, ..] => utf32(&bytes, u32::from_le_bytes),
        [0, 0, ..] => utf32(&bytes, u32::from_be_bytes),
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes).map_err(|error| match error.utf8_error() {
            error if error.error_len().is_none() => CUT_OFF.to_owned(),
            error => format!("not valid UTF-8 at byte {}: save it as UTF-8", error.valid_up_to()),
        }),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (units, []) = bytes.as_chunks() else {
        return Err(CUT_OFF.to_owned());
    };
    let text: Result<_, _> = char::decode_utf16(units.iter().copied().map(unit)).collect();
    text.map_err(|_| "not valid UTF-16".to_owned())
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String, String> {
    let (units, []) = bytes.as_chunks() else {
        return Err(CUT_OFF.to_owned());
    };
    let text: Option<_> = units.iter().copied().map(unit).map(char::from_u32).collect();
    text.ok_or_else(|| "not valid UTF-32".to_owned())
}
