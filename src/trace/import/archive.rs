//! Takes the files out of gzip, tar and zip. Their names only ever name series, and never a place on disk.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use super::source::{Allowance, Source, damaged, unreadable};
use crate::error::{Error, Result, quoted, refuse};

pub enum Content<'a> {
    Text(Source<'a>),
    Parquet(File),
}

pub type Visit<'a> = dyn FnMut(Option<&str>, Content) -> Result<()> + 'a;

/// Gives each file of an upload to `visit`, and returns the names of those that were passed over.
pub fn unpack(
    name: Option<&str>,
    bytes: impl Read,
    allowance: &Allowance,
    visit: &mut Visit,
) -> Result<Vec<String>> {
    let mut unpacker = Unpacker { allowance, visit, skipped: Vec::new() };
    unpacker.file(name, &mut { bytes }, true)?;
    Ok(unpacker.skipped)
}

struct Unpacker<'a, 'b> {
    allowance: &'a Allowance,
    visit: &'a mut Visit<'b>,
    skipped: Vec<String>,
}

impl Unpacker<'_, '_> {
    fn file(&mut self, name: Option<&str>, bytes: &mut dyn Read, outermost: bool) -> Result<()> {
        self.open(name, bytes, outermost).map_err(|error| match name {
            Some(name) => Error { detail: format!("{}: {}", quoted(name), error.detail), ..error },
            None => error,
        })
    }

    fn open(&mut self, name: Option<&str>, bytes: &mut dyn Read, outermost: bool) -> Result<()> {
        let (magic, bytes) = peek(bytes)?;
        let bytes = BufReader::with_capacity(1 << 16, bytes);
        let plain: Box<dyn Read> = if magic.starts_with(&[0x1f, 0x8b]) {
            Box::new(MultiGzDecoder::new(bytes))
        } else {
            Box::new(bytes)
        };
        let (magic, bytes) = peek(plain)?;
        // A container is limited as a whole too, as not all that is in it gets read as text.
        let whole = self.allowance.clone();
        let (is_zip, is_tar) =
            (magic.starts_with(b"PK\x03\x04"), magic.get(257..262) == Some(b"ustar") && magic.contains(&0));
        match () {
            () if (is_zip || is_tar) && !outermost => {
                refuse!(InvalidFile, "it is an archive within an archive: send it by itself")
            }
            () if is_zip => self.zip(spool(whole.meter(bytes))?),
            () if is_tar => self.tar(whole.meter(bytes)),
            () if magic.starts_with(b"PAR1") => {
                (self.visit)(name, Content::Parquet(spool(whole.meter(bytes))?))
            }
            () => (self.visit)(name, Content::Text(Source::open(bytes, self.allowance)?)),
        }
    }

    fn zip(&mut self, file: File) -> Result<()> {
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
        if ["[Content_Types].xml", "mimetype"].iter().any(|part| zip.index_for_name(part).is_some()) {
            refuse!(InvalidFile, "the file is a spreadsheet's workbook: save the sheet as CSV");
        }
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).map_err(damaged)?;
            if entry.is_file() {
                let name = entry.name().map_err(damaged)?.into_owned();
                self.entry(name, &mut entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, bytes: impl Read) -> Result<()> {
        let mut tar = tar::Archive::new(bytes);
        for entry in tar.entries().map_err(unreadable)? {
            let mut entry = entry.map_err(unreadable)?;
            if entry.header().entry_type().is_file() {
                self.entry(String::from_utf8_lossy(&entry.path_bytes()).into(), &mut entry)?;
            }
        }
        // A tar ends with two empty blocks, of which one has been read. The checksum of its gzip comes after them.
        match io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(unreadable)? {
            0 => Err(damaged("the archive has no end")),
            _ => Ok(()),
        }
    }

    fn entry(&mut self, path: String, bytes: &mut dyn Read) -> Result<()> {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        let is_prose = ["readme", "licence", "license", "schema."].iter().any(|word| name.starts_with(word))
            || [".md", ".pdf", ".html", ".png"].iter().any(|extension| name.ends_with(extension));
        if is_prose && self.skipped.len() < 100 {
            self.skipped.push(path);
        } else if !is_prose && !name.starts_with('.') {
            self.file(Some(&path), bytes, false)?;
        }
        Ok(())
    }
}

/// The first bytes, and all of the bytes.
fn peek(mut bytes: impl Read) -> Result<(Vec<u8>, impl Read)> {
    let mut magic = Vec::new();
    bytes.by_ref().take(512).read_to_end(&mut magic).map_err(unreadable)?;
    Ok((magic.clone(), Cursor::new(magic).chain(bytes)))
}

/// Zip and Parquet are read from their end, so they wait in a file that has no name and goes when it is closed.
fn spool(mut bytes: impl Read) -> Result<File> {
    let no_room = |error| Error::internal(format!("cannot keep the upload in the temporary folder: {error}"));
    let mut file = tempfile::tempfile().map_err(no_room)?;
    io::copy(&mut bytes, &mut file).map_err(|error| match error.kind() {
        io::ErrorKind::StorageFull => no_room(error),
        _ => unreadable(error),
    })?;
    file.rewind().map_err(no_room)?;
    Ok(file)
}
