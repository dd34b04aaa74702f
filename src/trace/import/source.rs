//! From an upload's bytes to its text.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::error::{Code, Error, Result, refuse};

/// How much of a file is looked at to learn its conventions.
const HEAD_BYTES: u64 = 4 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// A file's text: its beginning in memory, and the rest still to come.
pub struct Source<'a> {
    head: Vec<u8>,
    rest: Guard<'a>,
}

impl<'a> Source<'a> {
    /// `allowance` is how many more bytes of text the upload may have, and is counted down.
    pub fn open(mut bytes: impl Read + 'a, allowance: &'a mut u64) -> Result<Self> {
        let mut magic = Vec::new();
        bytes.by_ref().take(2).read_to_end(&mut magic).map_err(unreadable)?;
        let zipped = magic == GZIP;
        let bytes = BufReader::with_capacity(1 << 16, Cursor::new(magic).chain(bytes));
        let plain: Box<dyn Read> =
            if zipped { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain);

        let (mut head, mut rest) = (Vec::new(), Guard { text: Box::new(text), allowance, line_bytes: 0 });
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        if head.trim_ascii().is_empty() {
            refuse!(InvalidFile, "the file is empty: send it as the body, as in `curl --data-binary @FILE`");
        }
        if head.iter().take(1024).any(|&byte| byte == 0) {
            refuse!(
                InvalidFile,
                "the file is not text: send SWF or CSV, plain or gzip, with `curl --data-binary @FILE`"
            );
        }
        Ok(Self { head, rest })
    }

    /// The whole lines at the beginning of the file.
    pub fn head(&self) -> &[u8] {
        match memchr::memrchr2(b'\n', b'\r', &self.head) {
            Some(end) if self.head.len() as u64 == HEAD_BYTES => &self.head[..=end],
            _ => &self.head,
        }
    }

    /// The byte that ends a line. A carriage return before a line feed is left to be trimmed.
    pub fn line_end(&self) -> u8 {
        if self.head.contains(&b'\n') { b'\n' } else { b'\r' }
    }

    pub fn into_text(self) -> Text<'a> {
        Text(BufReader::with_capacity(1 << 16, Cursor::new(self.head).chain(self.rest)))
    }
}

/// All of a file's text.
pub struct Text<'a>(BufReader<io::Chain<Cursor<Vec<u8>>, Guard<'a>>>);

impl Text<'_> {
    /// Whether all has been read, and the last line lacks its end.
    pub fn stops_mid_line(&mut self) -> bool {
        self.0.fill_buf().is_ok_and(<[u8]>::is_empty) && self.0.get_ref().get_ref().1.line_bytes > 0
    }

    pub fn read_line(&mut self, end: u8, line: &mut Vec<u8>) -> Result<bool> {
        line.clear();
        Ok(self.0.read_until(end, line).map_err(unreadable)? > 0)
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

/// Enforces the limits after decompression, where a small upload can turn out to be huge.
struct Guard<'a> {
    text: Box<dyn Read + 'a>,
    allowance: &'a mut u64,
    line_bytes: usize,
}

impl Read for Guard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(1 << 16);
        let count = self.text.read(&mut buffer[..most])?;
        let too_large = |detail| io::Error::other(Code::TooLarge.because(detail));
        *self.allowance = self.allowance.checked_sub(count as u64).ok_or_else(|| {
            too_large("the upload's text is over `max_upload_mb`: send it in parts, or raise that setting")
        })?;
        self.line_bytes = match memchr::memrchr2(b'\n', b'\r', &buffer[..count]) {
            Some(end) => count - end - 1,
            None => self.line_bytes + count,
        };
        if self.line_bytes > MAX_LINE_BYTES {
            return Err(too_large(
                "a line is over 1 MiB: send the file with `curl --data-binary`, which keeps line ends",
            ));
        }
        Ok(count)
    }
}

pub fn unreadable(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| {
        Code::InvalidFile
            .because(format!("the upload is cut off or damaged ({error}): send the whole file again"))
    })
}

pub fn cut_off(line: u64) -> Error {
    Code::InvalidFile
        .because(format!("the file stops in the middle of line {line}, so it was cut off: send all of it"))
}
