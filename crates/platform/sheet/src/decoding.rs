//! Decodes a file a chunk at a time. As UTF-8, the whole of it could be three times as large.

use encoding_rs::{CoderResult, Decoder, Encoding};

const CHUNK_BYTES: usize = 64 * 1024;

pub(crate) struct Chunks<'a> {
    /// `None` once all is decoded.
    rest: Option<&'a [u8]>,

    decoder: Decoder,
    pub is_malformed: bool,
}

impl<'a> Chunks<'a> {
    /// A BOM overrides the encoding.
    pub fn new(bytes: &'a [u8], encoding: &'static Encoding) -> Self {
        Self {
            rest: Some(bytes),
            decoder: encoding.new_decoder(),
            is_malformed: false,
        }
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }
}

impl Iterator for Chunks<'_> {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let rest = self.rest?;
        let mut chunk = String::with_capacity(CHUNK_BYTES);
        let (result, read, is_malformed) = self.decoder.decode_to_string(rest, &mut chunk, true);
        self.is_malformed |= is_malformed;
        self.rest = (result == CoderResult::OutputFull).then(|| &rest[read..]);
        Some(chunk)
    }
}
