//! Undoing compression and encodings.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16LE};

use crate::{Error, ErrorKind};

type Source = Box<dyn Read + Send>;
type OpenDecoder = fn(BufReader<Source>) -> io::Result<Source>;

/// Enough to recognise any format; a tar archive's mark comes last.
const HEAD_BYTES: u64 = 512;
const BUFFER_BYTES: usize = 128 << 10;
/// A file can be made to decompress to itself.
const MAX_LAYERS: usize = 4;

/// An input as UTF-8, or as whatever bytes it holds.
pub struct Decoded {
    pub source: Source,
    /// Where these very bytes start in the input, if they are stored as they are read.
    pub stored_from: Option<u64>,
    /// The encoding that they were turned from. Each malformed sequence became an invalid byte.
    pub transcoded: Option<&'static Encoding>,
}

impl Decoded {
    pub fn as_stored(source: Source) -> Self {
        Self { source, stored_from: Some(0), transcoded: None }
    }
}

fn read_head(source: &mut Source) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    source.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// Decompresses every layer, and returns the first bytes, the rest, and whether there was a layer.
fn decompress(mut source: Source, name: &str) -> io::Result<(Vec<u8>, Source, bool)> {
    for layer in 0..=MAX_LAYERS {
        let head = read_head(&mut source)?;
        let (codec, open): (_, OpenDecoder) = if infer::archive::is_gz(&head) {
            ("gzip", |data| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(data))))
        } else if is_bzip2(&head, name) {
            ("bzip2", |data| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(data))))
        } else if is_zstd(&head) {
            ("zstd", open_zstd)
        } else if layer == 0 && !head.is_empty() && name.ends_with(".deflate") {
            ("zlib", |data| Ok(Box::new(MultiZlib(flate2::bufread::ZlibDecoder::new(data)))))
        } else if layer == 0 && has_lost_its_mark(&head, name) {
            return Err(io::Error::other(
                "it is neither text nor the compressed data that its name says, so it is damaged",
            ));
        } else {
            return Ok((head, source, layer > 0));
        };
        let decoder = open(BufReader::with_capacity(BUFFER_BYTES, Box::new(Cursor::new(head).chain(source))))?;
        source = Box::new(Decompressing { codec, decoder });
    }
    Err(io::Error::other(format!("it is compressed more than {MAX_LAYERS} times over")))
}

/// Text may start with the three letters of bzip2's mark, but not with the mark of a block after them.
fn is_bzip2(head: &[u8], name: &str) -> bool {
    infer::archive::is_bz2(head)
        && (name.ends_with(".bz2") || matches!(head.get(4..10), Some(b"1AY&SY" | b"\x17rE8P\x90")))
}

/// It may start with a frame to be skipped, of any length. So may LZ4.
fn is_zstd(head: &[u8]) -> bool {
    infer::archive::is_zst(head) || matches!(head, [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..]) && !infer::archive::is_lz4(head)
}

fn open_zstd(data: BufReader<Source>) -> io::Result<Source> {
    let mut decoder = zstd::Decoder::with_buffer(data)?;
    // The largest that `zstd --long` writes.
    decoder.window_log_max(31)?;
    Ok(Box::new(decoder))
}

/// Browsers decompress a download and keep its name, so plain text may be called anything.
fn has_lost_its_mark(head: &[u8], name: &str) -> bool {
    [".gz", ".bz2", ".zst"].iter().any(|extension| name.ends_with(extension))
        && Encoding::for_bom(head).is_none()
        && head.iter().any(|byte| matches!(byte, 0..=0x06 | 0x1C..=0x1F))
}

/// Refuses text in wider units that would pass for UTF-8 with a NUL beside each letter.
fn check_units(head: &[u8], named: Option<&Encoding>) -> io::Result<()> {
    let units = head.as_chunks::<2>().0;
    let all_ascii = |low: usize| {
        units.len() >= 2 && units.iter().all(|unit| unit[1 - low] == 0 && matches!(unit[low], b'\t'..=b'~'))
    };
    Err(io::Error::other(match head {
        // UTF-16 that starts with a NUL has the same first bytes.
        _ if named == Some(UTF_16LE) => return Ok(()),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => "it is UTF-32; save it as UTF-8",
        _ if named.is_some() => return Ok(()),
        _ if all_ascii(0) => "it looks like UTF-16 without a byte order mark; add --encoding utf-16le",
        _ if all_ascii(1) => "it looks like UTF-16 without a byte order mark; add --encoding utf-16be",
        _ => return Ok(()),
    }))
}

/// What the data is, if it is a container that would give nonsense as lines.
fn container(head: &[u8], name: &str) -> Option<&'static str> {
    use infer::archive;
    Some(match head {
        _ if archive::is_zip(head) => "a zip archive or a spreadsheet",
        _ if archive::is_tar(head) && head.contains(&0) => "a tar archive",
        _ if archive::is_7z(head) || archive::is_rar(head) => "an archive",
        _ if archive::is_xz(head) => "xz data",
        _ if archive::is_lz4(head) || name.ends_with(".lz4") && !head.is_empty() => "LZ4 data",
        _ if name.ends_with(".snappy") && !head.is_empty() || head.starts_with(b"\xFF\x06\0\0sNaPpY") => "Snappy data",
        _ if head.starts_with(b"\x89LZO\0") || name.ends_with(".lzo_deflate") && !head.is_empty() => "LZO data",
        [0x02, 0x21, 0x4C, 0x18, ..] => "LZ4 data",
        [0x5D, 0, 0, _, 0..=8, ..] => "LZMA data",
        [0x1F, 0x9D, ..] => "the data of Unix compress",
        [b'R', b'C', b'F', 1, ..] => "an RCFile",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "an Office document",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "a Parquet file",
        [b'S', b'E', b'Q', 1..=6, ..] => "a SequenceFile",
        [b'O', b'b', b'j', 1, ..] => "an Avro file",
        [b'O', b'R', b'C', rest @ ..] if rest.iter().any(|byte| *byte < b'\t') => "an ORC file",
        _ => return None,
    })
}

/// Reads an input called `name`. Unless it `is_text`, it is only decompressed.
pub fn decode(source: Source, name: &str, is_text: bool, named: Option<&'static Encoding>) -> io::Result<Decoded> {
    let name = name.to_ascii_lowercase();
    let (mut head, rest, compressed) = decompress(source, &name)?;
    let (encoding, mark) = if is_text {
        if let Some(what) = container(&head, &name) {
            return Err(io::Error::other(format!("it is {what}, not text; unpack or export it first")));
        }
        check_units(&head, named)?;
        Encoding::for_bom(&head).unwrap_or((named.unwrap_or(UTF_8), 0))
    } else {
        (UTF_8, 0)
    };
    head.drain(..mark);
    let source: Source = Box::new(Cursor::new(head).chain(rest));
    if encoding == UTF_8 {
        return Ok(Decoded { source, stored_from: (!compressed).then_some(mark as u64), transcoded: None });
    }
    let (encoded, decoder) =
        (BufReader::with_capacity(BUFFER_BYTES, source), encoding.new_decoder_without_bom_handling());
    // The decoder needs room for a whole character, which a small read would not give it.
    let source = Box::new(BufReader::with_capacity(64, Transcoder { encoded, decoder: Some(decoder) }));
    Ok(Decoded { source, stored_from: None, transcoded: Some(encoding) })
}

/// Names the codec in its decoder's errors. Those of the source under it pass as they are.
struct Decompressing {
    codec: &'static str,
    decoder: Source,
}

impl Read for Decompressing {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(into).map_err(|error| {
            let doing = format_args!("its {} data is damaged or cut short", self.codec);
            io::Error::other(Error::io(ErrorKind::Input, doing, error))
        })
    }
}

/// zlib streams, one after another.
struct MultiZlib(flate2::bufread::ZlibDecoder<BufReader<Source>>);

impl Read for MultiZlib {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.0.read(into)?;
            if len > 0 || into.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(len);
            }
            let rest = self.0.reset(BufReader::with_capacity(0, Box::new(io::empty())));
            self.0.reset(rest);
        }
    }
}

struct Transcoder {
    encoded: BufReader<Source>,
    /// None once it has seen the end.
    decoder: Option<Decoder>,
}

impl Read for Transcoder {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let (encoded, room) = (self.encoded.fill_buf()?, into.len() - 1);
            let last = encoded.is_empty();
            let (result, read, mut len) = decoder.decode_to_utf8_without_replacement(encoded, &mut into[..room], last);
            self.encoded.consume(read);
            match result {
                // No UTF-8 holds this byte, so its line becomes a bad record.
                DecoderResult::Malformed(..) => (into[len], len) = (0xFF, len + 1),
                DecoderResult::InputEmpty if last => self.decoder = None,
                _ => {}
            }
            if len > 0 {
                return Ok(len);
            }
        }
        Ok(0)
    }
}
