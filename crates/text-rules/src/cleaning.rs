//! The one rule by which text from files, forms and the API is cleaned.

use std::borrow::Cow;

use icu_properties::{
    CodePointMapData,
    props::{BinaryProperty, EastAsianWidth, Ideographic, LineBreak},
};
use unicode_normalization::{UnicodeNormalization, char::decompose_compatible, is_nfc};

use crate::invisible::without_meaningless;

/// A line of text as it is stored: in NFC, with single plain spaces, and with no invisible
/// character that means nothing. Letters and digits get their usual width. NUL stays, so that
/// validation refuses it.
pub fn clean(text: &str) -> Cow<'_, str> {
    if is_plain(text.trim()) {
        return text.trim().into();
    }

    let line = clean_line(text);
    let all_narrow = with_usual_width(&line, |_| true);
    // Wide punctuation belongs in Chinese or Japanese text, but not in a tag or an address.
    if all_narrow.is_ascii() {
        return all_narrow.into();
    }
    // A letter of another width may combine with its neighbour, so the line is cleaned again.
    clean_line(&with_usual_width(&line, char::is_alphanumeric)).into()
}

/// As [`clean`], for a text that may have several lines. Each line break becomes `\n`. Widths stay
/// as they are, and so do the plain spaces and tabs inside the text, since they are its layout.
pub fn clean_lines(text: &str) -> Cow<'_, str> {
    let is_plain_byte = |byte: u8| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\t' | b'\n');
    if text.bytes().all(is_plain_byte) {
        return text.trim().into();
    }

    let is_an_odd_space = |character: char| character.is_whitespace() && character != '\t';
    let keeping_layout =
        |line: &str| composed(without_meaningless(line).replace(is_an_odd_space, " "));
    let lines: Vec<String> = text
        .replace("\r\n", "\n")
        .split(is_line_break)
        .map(keeping_layout)
        .collect();
    lines.join("\n").trim().to_owned().into()
}

/// Whether a line is printable ASCII with single spaces between its words, as nearly every line is.
fn is_plain(line: &str) -> bool {
    let mut previous = b' ';
    for byte in line.bytes() {
        let is_a_single_space = byte == b' ' && previous != b' ';
        if !byte.is_ascii_graphic() && !is_a_single_space {
            return false;
        }
        previous = byte;
    }
    !line.ends_with(' ')
}

fn is_line_break(character: char) -> bool {
    matches!(
        CodePointMapData::<LineBreak>::new().get(character),
        LineBreak::LineFeed
            | LineBreak::CarriageReturn
            | LineBreak::NextLine
            | LineBreak::MandatoryBreak
    )
}

fn clean_line(line: &str) -> String {
    composed(with_single_spaces(&without_meaningless(line)))
}

pub(crate) fn with_single_spaces(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// NFC, except for ideographs. It would replace the compatibility forms with which some Japanese
/// names are written.
fn composed(text: String) -> String {
    if is_nfc(&text) {
        return text;
    }

    let mut composed = String::with_capacity(text.len());
    for piece in text.split_inclusive(Ideographic::for_char) {
        let before_the_ideograph = piece.trim_end_matches(Ideographic::for_char);
        composed.extend(before_the_ideograph.nfc());
        composed.push_str(&piece[before_the_ideograph.len()..]);
    }
    composed
}

/// Replaces those full-width and half-width characters that `applies_to` accepts.
pub(crate) fn with_usual_width(text: &str, applies_to: impl Fn(char) -> bool) -> String {
    let mut usual = String::with_capacity(text.len());
    for character in text.chars() {
        let width = CodePointMapData::<EastAsianWidth>::new().get(character);
        if matches!(width, EastAsianWidth::Fullwidth | EastAsianWidth::Halfwidth)
            && applies_to(character)
        {
            decompose_compatible(character, |part| usual.push(part));
        } else {
            usual.push(character);
        }
    }
    usual
}
