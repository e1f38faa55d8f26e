"""The works: what mrhost is asked, who else does it, and the speed-up that is the target."""

from dataclasses import dataclass

from bench import inputs, queries
from bench.answers import BYTES, KEY_AND_FLOAT, ONE_FLOAT, Form
from bench.contestants import Library, Python
from bench.engines import Jieba
from bench.inputs import Input
from bench.queries import Peers
from bench.tables import Type


@dataclass(frozen=True)
class Work:
    name: str
    job: str
    """The job and its flags, separated by spaces."""
    inputs: tuple[Input, ...]
    peers: Peers
    form: Form = BYTES
    target: float = 1.0
    feed: tuple[str, ...] = ()
    """A command whose output is the input."""

    def arguments(self) -> tuple[str, ...]:
        job, *flags = self.job.split()
        return (job, *(() if self.feed else (source.name for source in self.inputs)), *flags)


def _aggregate(job: str, source: Input, form: Form = BYTES, target: float = 1.0) -> Work:
    return Work(job, job, (source,), queries.aggregate(source.name, job), form, target)


def _mean(name: str, source: Input, target: float = 1.0, *, crlf: bool = False) -> Work:
    peers = queries.mean_by_key(source.name, crlf=crlf)
    return Work(name, "avg-by-key", (source,), peers, KEY_AND_FLOAT, target)


def _weather(name: str, source: Input, target: float = 1.0, *, quoted: bool = False) -> Work:
    peers = queries.weather(source.name, source.header, quoted=quoted)
    return Work(name, "weather", (source,), peers, KEY_AND_FLOAT, target)


def _wordcount(name: str, source: Input, target: float = 1.0) -> Work:
    peers = queries.wordcount(f"{source.name}/*.txt" if source.files else source.name)
    return Work(name, "wordcount", (source,), peers, target=target)


def _sort(name: str, source: Input, target: float = 1.0) -> Work:
    return Work(name, "sort", (source,), queries.sort(source.name), target=target)


SUM = _aggregate("sum", inputs.INTEGERS, target=2)
WEATHER = _weather("weather", inputs.WEATHER, target=2)
WORDCOUNT = _wordcount("wordcount", inputs.WORDS, target=2)
MEAN_BY_KEY = _mean("mean by key", inputs.SCORES, target=2)
SORT = _sort("sort", inputs.LINES, target=2)
CORE = (SUM, WEATHER, WORDCOUNT, MEAN_BY_KEY, SORT)
CORE_MEAN_TARGET = 3.0

_PATTERN = "th[a-z]+"
_CAT = ("cat", inputs.SMALL_WEATHER.name)

JOBS = (
    Work(
        "stats",
        "stats -p key=#1 -p value=#2 -p ops=min,mean,max",
        (inputs.MEASUREMENTS,),
        queries.stats(inputs.MEASUREMENTS.name),
        Form(keys=1, floats=3),
        target=1.5,
    ),
    Work(
        "distinct",
        "distinct",
        (inputs.REPEATED_LINES,),
        queries.distinct(inputs.REPEATED_LINES.name),
        target=1.5,
    ),
    Work(
        "join",
        "join -p on=id",
        (inputs.CUSTOMERS, inputs.ORDERS),
        queries.join(inputs.CUSTOMERS.name, inputs.ORDERS.name),
        target=1.5,
    ),
    Work("pv-uv", "pv-uv", (inputs.ACCESS_LOG,), queries.pv_uv(inputs.ACCESS_LOG.name), target=1.5),
    Work("top", "top", (inputs.RANKED_SCORES,), queries.top(inputs.RANKED_SCORES.name), target=1.5),
    _aggregate("max", inputs.SMALL_INTEGERS),
    _aggregate("min", inputs.SMALL_INTEGERS),
    _aggregate("avg", inputs.SMALL_INTEGERS, ONE_FLOAT),
    Work(
        "max-value",
        "max-value",
        (inputs.WORDS_AND_NUMBERS,),
        queries.max_value(inputs.WORDS_AND_NUMBERS.name),
    ),
    Work("count", "count", (inputs.WORDS,), queries.count(inputs.WORDS.name)),
    Work(
        "grep",
        f"grep -p pattern={_PATTERN}",
        (inputs.SMALL_WORDS,),
        queries.grep(inputs.SMALL_WORDS.name, _PATTERN),
    ),
    Work(
        "inverted-index",
        "inverted-index",
        (inputs.BOOKS,),
        queries.inverted_index(inputs.BOOKS.name),
    ),
    Work(
        "unwrap-lines",
        "unwrap-lines",
        (inputs.LONG_CHINESE,),
        queries.unwrap_lines(inputs.LONG_CHINESE.name),
    ),
    Work(
        "cn-wordcount",
        "cn-wordcount",
        (inputs.CHINESE,),
        (Library("jieba", Jieba(inputs.CHINESE.name)),),
        target=10,
    ),
    Work(
        "chain (wordcount, top)",
        "wordcount --then top",
        (inputs.SMALL_WORDS,),
        queries.top_words(inputs.SMALL_WORDS.name),
    ),
    _weather("gzip (weather)", inputs.GZIP_WEATHER),
    Work(
        "GBK (stats)",
        "stats -p key=city -p value=amount -p ops=mean --encoding gbk",
        (inputs.GBK_SALES,),
        queries.gbk_mean(inputs.GBK_SALES.name),
        KEY_AND_FLOAT,
    ),
    _weather("quoted CSV (weather)", inputs.QUOTED_WEATHER, quoted=True),
    Work(
        "pipe (weather)",
        "weather",
        (inputs.SMALL_WEATHER,),
        queries.weather(inputs.SMALL_WEATHER.name, feed=_CAT),
        KEY_AND_FLOAT,
        feed=_CAT,
    ),
    _wordcount("10,000 files (wordcount)", inputs.NOTES),
)

SHAPES = (
    Work(
        "decimals (sum)",
        "sum",
        (inputs.DECIMALS,),
        queries.aggregate(inputs.DECIMALS.name, "sum", Type.FLOAT),
        ONE_FLOAT,
    ),
    _mean("long keys (mean by key)", inputs.LONG_KEY_SCORES),
    _wordcount("non-ASCII (wordcount)", inputs.NON_ASCII_WORDS),
    _mean("all keys distinct (mean by key)", inputs.DISTINCT_SCORES),
    _mean("one hot key (mean by key)", inputs.HOT_KEY_SCORES),
    _sort("sorted input (sort)", inputs.SORTED_LINES),
    _mean("CRLF (mean by key)", inputs.CRLF_SCORES, crlf=True),
    _weather("wide CSV (weather)", inputs.WIDE_WEATHER),
)

_DUCKDB_MAX = f"""
import duckdb
print(duckdb.execute('''SELECT max(value) FROM read_csv('{inputs.ELEVEN_INTEGERS.name}',
    auto_detect = false, columns = {{'value': 'BIGINT'}})''').fetchone()[0])
"""
STARTUP = Work(
    "max of 11 lines",
    "max",
    (inputs.ELEVEN_INTEGERS,),
    (Python("DuckDB from Python", _DUCKDB_MAX),),
    target=30,
)
BOUNDED_SORT = Work(
    "sort in 64M",
    "sort --memory 64M",
    (inputs.LINES,),
    queries.gnu_sort(inputs.LINES.name, "-S 64M"),
    target=2,
)

# Each work beside the same on ten times the input.
LARGE = (
    (SORT, _sort("large sort", inputs.LARGE_LINES)),
    (MEAN_BY_KEY, _mean("large mean by key", inputs.LARGE_SCORES)),
)
