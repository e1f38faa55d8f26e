use jieba_rs::Jieba;
use mrhost_sdk::prelude::*;

/// The dictionary in jieba-rs's source. The crate's own way to embed it needs a C compiler for wasm.
const DICTIONARY: &[u8] = include_bytes!(env!("JIEBA_DICTIONARY"));

struct ChineseWordCount {
    added_words: String,
    jieba: Option<Jieba>,
}

impl Job for ChineseWordCount {
    type Key = str;
    type Value = i64;
    type Combine = Sum;
    const HELP: &str = "How often each Chinese word of two or more characters occurs.\n\
        Words are those of Jieba's search mode, with every character from U+4E00 to U+9FA5.";
    const PARAMS: &[Param] =
        &[Param::file("dict", "More words: one on each line, with an optional frequency after it")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.reusable().columns(["word", "count"]);
        Ok(Self { added_words: plan.text("dict")?.unwrap_or_default().into(), jieba: None })
    }

    fn setup(&mut self, _: Task) -> Result<()> {
        if self.jieba.is_none() {
            let jieba = self.jieba.insert(Jieba::with_dict(&mut &*DICTIONARY)?);
            for mut fields in self.added_words.split(['\n', '\r']).map(str::split_whitespace) {
                if let Some(word) = fields.next() {
                    jieba.add_word(word, fields.next().and_then(|frequency| frequency.parse().ok()), None);
                }
            }
        }
        Ok(())
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let tokens = self.jieba.iter().flat_map(|jieba| jieba.cut_for_search(&line, true));
        tokens
            .filter(|token| {
                token.end - token.start >= 2 && token.word.chars().all(|c| matches!(c, '\u{4E00}'..='\u{9FA5}'))
            })
            .try_for_each(|token| out.emit(token.word, 1))
    }
}

export!(ChineseWordCount);
