//! From an upload's bytes to its text.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result, refuse};

/// How much of a file is looked at to learn its conventions.
pub const HEAD_BYTES: usize = 4 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;

/// How many more bytes an upload may turn into. A small one can be huge once it is decompressed.
#[derive(Clone)]
pub struct Allowance(Cell<u64>);

impl Allowance {
    pub fn new(bytes: u64) -> Self {
        Self(bytes.into())
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        let Some(left) = self.0.get().checked_sub(bytes) else {
            refuse!(
                TooLarge,
                "the upload's text is over `max_upload_mb`: send it in parts, or raise that setting"
            );
        };
        self.0.set(left);
        Ok(())
    }

    /// Spends what is read.
    pub fn meter<R: Read>(&self, bytes: R) -> Metered<'_, R> {
        Metered(bytes, self)
    }
}

pub struct Metered<'a, R>(R, &'a Allowance);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.spend(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

/// A file's text: its beginning in memory, and the rest still to come.
pub struct Source<'a> {
    head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
}

impl<'a> Source<'a> {
    pub fn open(bytes: impl Read + 'a, allowance: &'a Allowance) -> Result<Self> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let (mut head, mut rest) = (Vec::new(), allowance.meter(text));
        rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head).map_err(unreadable)?;
        if head.trim_ascii().is_empty() {
            refuse!(InvalidFile, "the file is empty: send it as the body, as in `curl --data-binary @FILE`");
        }
        if head.iter().take(1024).any(|&byte| byte == 0) {
            refuse!(
                InvalidFile,
                "the file has NUL bytes, so it is not text, and it is not Parquet: export one of those, and send it plain, or as gzip, zip or \
                 tar.gz, with `curl --data-binary @FILE`"
            );
        }
        let source = Self { head, rest: Box::new(rest) };
        if !source.is_json() {
            let mut lines = LineGuard { text: source.head.as_slice(), line_bytes: 0 };
            io::copy(&mut lines, &mut io::sink()).map_err(unreadable)?;
        }
        Ok(source)
    }

    pub fn is_json(&self) -> bool {
        let mut marks = self.head.iter().filter(|byte| !byte.is_ascii_whitespace());
        matches!(
            (marks.next(), marks.next()),
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']'))
        )
    }

    /// Whether the beginning of the file has some text in it.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.head, text.as_bytes()).is_some()
    }

    /// The whole lines at the beginning of the file.
    pub fn head(&self) -> &[u8] {
        match memchr::memrchr2(b'\n', b'\r', &self.head) {
            Some(end) if self.head.len() == HEAD_BYTES => &self.head[..=end],
            _ => &self.head,
        }
    }

    /// Those of them that are not blank, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let end = self.line_end();
        self.head().split(move |&byte| byte == end).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
    }

    /// The byte that ends a line. A carriage return before a line feed is left to be trimmed.
    pub fn line_end(&self) -> u8 {
        if self.head.contains(&b'\n') { b'\n' } else { b'\r' }
    }

    pub fn into_text(self) -> Text<'a> {
        let end = self.line_end();
        let text: Box<dyn Read> = Box::new(Cursor::new(self.head).chain(self.rest));
        Text { bytes: BufReader::with_capacity(1 << 16, LineGuard { text, line_bytes: 0 }), end, line: 0 }
    }

    /// The JSON documents in the file, one after another, however long their lines.
    pub fn into_documents<T: DeserializeOwned>(self) -> impl Iterator<Item = Result<T>> {
        let text = BufReader::with_capacity(1 << 16, Cursor::new(self.head).chain(self.rest));
        serde_json::Deserializer::from_reader(text).into_iter().map(|document| document.map_err(bad_json))
    }
}

/// All of a file's text.
pub struct Text<'a> {
    bytes: BufReader<LineGuard<Box<dyn Read + 'a>>>,
    end: u8,
    line: u64,
}

impl Text<'_> {
    /// Whether all has been read, and the last line lacks its end.
    pub fn stops_mid_line(&mut self) -> bool {
        self.bytes.fill_buf().is_ok_and(<[u8]>::is_empty) && self.bytes.get_ref().line_bytes > 0
    }

    /// Reads the next line that is not blank, and returns its number.
    pub fn read_line(&mut self, line: &mut Vec<u8>) -> Result<Option<u64>> {
        loop {
            line.clear();
            if self.bytes.read_until(self.end, line).map_err(unreadable)? == 0 {
                return Ok(None);
            }
            self.line += 1;
            if !line.trim_ascii_start().is_empty() {
                return Ok(Some(self.line));
            }
        }
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// Refuses a line that is too long to hold.
struct LineGuard<R> {
    text: R,
    line_bytes: usize,
}

impl<R: Read> Read for LineGuard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(1 << 16);
        let count = self.text.read(&mut buffer[..most])?;
        self.line_bytes = match memchr::memrchr2(b'\n', b'\r', &buffer[..count]) {
            Some(end) => count - end - 1,
            None => self.line_bytes + count,
        };
        if self.line_bytes > MAX_LINE_BYTES {
            let detail =
                "a line is over 1 MiB: send the file with `curl --data-binary`, which keeps line ends";
            return Err(io::Error::other(Code::TooLarge.because(detail)));
        }
        Ok(count)
    }
}

pub fn unreadable(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(damaged)
}

pub fn damaged(cause: impl Display) -> Error {
    Code::InvalidFile
        .because(format!("the upload is cut off or damaged ({}): send the whole file again", brief(cause)))
}

pub fn bad_json(error: serde_json::Error) -> Error {
    match error.classify() {
        serde_json::error::Category::Io => unreadable(error.into()),
        serde_json::error::Category::Data => Code::InvalidFile
            .because(format!("the JSON is not as its format has it ({}): send it unchanged", brief(error))),
        _ => damaged(error),
    }
}

/// A library's message may quote any amount of the file.
fn brief(message: impl Display) -> String {
    message.to_string().chars().take(200).collect()
}

pub fn cut_off(line: u64) -> Error {
    Code::InvalidFile
        .because(format!("the file stops in the middle of line {line}, so it was cut off: send all of it"))
}
