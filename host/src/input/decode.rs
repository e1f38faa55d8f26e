//! Undoing compression and encodings.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

type Source = Box<dyn Read + Send>;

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
        let open: fn(BufReader<Source>) -> io::Result<Source> = if infer::archive::is_gz(&head) {
            |data| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(data)))
        } else if is_bzip2(&head, name) {
            |data| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(data)))
        } else if infer::archive::is_zst(&head) {
            |data| Ok(Box::new(zstd::Decoder::with_buffer(data)?))
        } else if layer == 0 && !head.is_empty() && name.ends_with(".deflate") {
            |data| Ok(Box::new(MultiZlib(flate2::bufread::ZlibDecoder::new(data))))
        } else {
            return Ok((head, source, layer > 0));
        };
        source = open(BufReader::with_capacity(BUFFER_BYTES, Box::new(Cursor::new(head).chain(source))))?;
    }
    Err(io::Error::other(format!("it is compressed more than {MAX_LAYERS} times over")))
}

/// Text may start with the three letters of bzip2's mark, but not with the mark of a block after them.
fn is_bzip2(head: &[u8], name: &str) -> bool {
    infer::archive::is_bz2(head)
        && (name.ends_with(".bz2") || matches!(head.get(4..10), Some(b"1AY&SY" | b"\x17rE8P\x90")))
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
        _ if name.ends_with(".snappy") && !head.is_empty() => "Snappy data",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "an Office document",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "a Parquet file",
        [b'S', b'E', b'Q', 1..=6, ..] => "a SequenceFile",
        [b'O', b'b', b'j', 1, ..] => "an Avro file",
        [b'O', b'R', b'C', rest @ ..] if rest.iter().any(|byte| *byte < b'\t') => "an ORC file",
        _ => return None,
    })
}

/// Reads an input called `name`. With no `encoding` it is not text, and is only decompressed.
pub fn decode(source: Source, name: &str, encoding: Option<&'static Encoding>) -> io::Result<Decoded> {
    let name = name.to_ascii_lowercase();
    let (mut head, rest, compressed) = decompress(source, &name)?;
    if let Some(what) = encoding.and_then(|_| container(&head, &name)) {
        return Err(io::Error::other(format!("it is {what}, not text; unpack or export it first")));
    }
    let (encoding, mark) = encoding.map_or((UTF_8, 0), |named| Encoding::for_bom(&head).unwrap_or((named, 0)));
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
