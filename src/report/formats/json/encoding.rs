//! From a report's bytes to text, in whichever encoding a shell or an editor saved it.
//!
//! The command compiles this file in too, so it imports nothing from the library.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text, with U+FFFD for what could not be decoded, and a message if there was any such.
pub(super) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<String>) {
    // encoding_rs follows a byte-order mark, but knows neither UTF-32 nor UTF-16 without a mark.
    // JSON starts with an ASCII character, so the zeros tell those.
    let unmarked = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [_, 0, 0, 0, ..] => return utf32(bytes, u32::from_le_bytes),
        [0, 0, ..] => return utf32(bytes, u32::from_be_bytes),
        [_, 0, ..] => UTF_16LE,
        [0, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, encoding, is_malformed) = unmarked.decode(bytes);
    let fault = is_malformed.then(|| match encoding == UTF_8 {
        true => {
            let at = Encoding::utf8_valid_up_to(bytes);
            format!("not valid UTF-8 at byte {at}: save it as UTF-8")
        }
        false => "not valid UTF-16".to_owned(),
    });
    (text, fault)
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> (Cow<'_, str>, Option<String>) {
    let characters = || bytes.chunks(4).map(|four| char::from_u32(unit(four.try_into().ok()?)));
    let text = characters().map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    (text, characters().any(|c| c.is_none()).then(|| "not valid UTF-32".to_owned()))
}

/// `text` without the byte-order marks that tools left at its start when they converted it.
pub(super) fn without_marks(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
