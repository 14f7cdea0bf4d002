"""Cells as epoch seconds. The order of day and month is proved by the file or given, never guessed."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError
from edgeagent.files.numbers import Column
from edgeagent.files.options import ReadOptions
from edgeagent.files.source import Chunk, Source, as_text, quoted
from edgeagent.ingest.values import LATEST, epoch

DATE = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(?:19|20)\d{6}"
    r"|\d\d?\.?[- ][a-z]{3,9}[- ,.]+\d{2,4}|[a-z]{3,9}\.? \d\d?,? \d{4}"
)
CLOCK = r"(?P<hour>\d\d?)[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
ZONE = r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
STAMP = rf"(?i)^(?:[a-z]{{3,9}},? )?(?P<date>{DATE})(?:[t_, -]*{CLOCK}\s*(?P<half>[ap]m)?\s*{ZONE})?$"
CLOCK_ALONE = re.compile(r"(?i)\d\d?:\d\d[\d:.,]*\s*(?:[ap]m)?")
ISO = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:?\d\d)?")
CLEAR_DATES = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y")
UNCLEAR_DATES = ("%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d")
SERIAL_DAYS = (32_874, 73_051)  # 1990 to 2100, as spreadsheets count
SERIAL_EPOCH = 25_569
DAY = 86_400


def holds_dates(column: Column) -> bool:
    if column.cells.dtype == pl.Datetime:
        return True
    return _mostly(column, _is_stamp)


def holds_clock_times(column: Column) -> bool:
    return _mostly(column, CLOCK_ALONE.fullmatch)


def holds_epochs(column: Column) -> bool:
    return _epoch_unit(column) is not None


def holds_serial_days(column: Column) -> bool:
    """Seconds since a start can be of this size too, but move in larger steps."""
    numbers = _numbers(column)
    if not len(numbers) or not SERIAL_DAYS[0] < numbers.min() <= numbers.max() < SERIAL_DAYS[1]:
        return False
    return "dat" in column.name.lower() or bool(np.ptp(numbers) < 0.09 * len(column.cells))


class Times:
    """Reads the time column, or a date column with the clock column that belongs to it."""

    def __init__(self, column: Column, clock: str | None, options: ReadOptions, source: Source) -> None:
        self.name = f"{column.name} and {clock}" if clock else column.name
        self._column, self._clock, self._source = column, clock, source
        self._format = options.time_format
        self._zone = _zone(options.timezone)
        self._dated = holds_dates(column)
        self._serial = not self._dated and not self._format and holds_serial_days(column)
        self._repeated_hour: tuple[float, bool] = (-np.inf, False)

    def text(self, chunk: Chunk) -> pl.Series:
        text = as_text(chunk.cells[self._column.name])
        return text + " " + as_text(chunk.cells[self._clock]) if self._clock else text

    def read(self, chunk: Chunk) -> NDArray[np.float64]:
        """NaN where the time cannot be read."""
        cells = chunk.cells[self._column.name]
        if cells.dtype == pl.Datetime and not self._clock:
            return self._seconds(cells)
        if self._serial:
            days = self._column.read(cells, chunk.lines) - SERIAL_EPOCH
            millis = pl.Series(np.round(days * DAY * 1e3)).cast(pl.Int64, strict=False)
            return self._seconds(millis.cast(pl.Datetime("ms")))
        if self._format == "%s" or not (self._dated or self._format):
            return self._epochs(cells, chunk.lines)
        if self._format:
            return self._seconds(_formatted(self.text(chunk), self._format))
        if not self._clock and (iso := ISO.fullmatch(self._column.sample[0])):
            layout = f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' * bool(iso[2])}{'%#z' * bool(iso[3])}"
            stamps = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            if stamps.null_count() == cells.null_count():
                return self._seconds(stamps)
        return self._spelled(self.text(chunk), chunk.lines)

    def _epochs(self, cells: pl.Series, lines: NDArray[np.int64]) -> NDArray[np.float64]:
        seconds = self._column.read(cells, lines) / (_epoch_unit(self._column) or 1)
        return np.where((seconds >= 0) & (seconds < LATEST), seconds, np.nan)

    def _spelled(self, text: pl.Series, lines: NDArray[np.int64]) -> NDArray[np.float64]:
        parts = text.str.extract_groups(STAMP).struct.unnest()
        days = {date: self._day(date) for date in parts["date"].drop_nulls().unique().to_list()}
        hour, minute, second, hours, minutes = (
            pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
            for name in ("hour", "minute", "second", "hours", "minutes")
        )
        half = pl.col("half").str.to_lowercase()
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
        offset = (3600 * hours + 60 * minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
        day = pl.col("date").replace_strict(days, default=None, return_dtype=pl.Int64)
        micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
        stamp = (day + 3600 * hour + 60 * minute + second - offset) * 10**6 + micros
        stamps, zoned = parts.select(
            stamp=pl.when(hour <= 24, minute < 60, second <= 60).then(stamp).cast(pl.Datetime("us")),
            zoned=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
        )
        in_utc = self._seconds(stamps.dt.replace_time_zone("UTC"))
        return np.where(zoned.to_numpy(), in_utc, self._seconds(stamps))

    def _day(self, date: str) -> int | None:
        if clear := _readings(date, CLEAR_DATES):
            return next(iter(clear.values()))
        return _readings(date, UNCLEAR_DATES).get(self._order) if _readings(date, UNCLEAR_DATES) else None

    @cached_property
    def _order(self) -> str:
        """The one order of day, month and year that fits the file's dates."""
        orders, unclear = set(UNCLEAR_DATES), []
        for chunk in self._source.chunks():
            text = self.text(chunk)
            dates = text.str.extract(f"(?i){DATE}", 0)
            for row in dates.arg_unique():
                readings = _readings(dates[row] or "", UNCLEAR_DATES)
                if readings and not _readings(dates[row], CLEAR_DATES):
                    orders &= readings.keys()
                    unclear.append((chunk.lines[row], text[row], dates[row], readings))
                    if not orders:
                        raise InputError(
                            f"line {chunk.lines[row]}: {quoted(text[row])} has day and month in another "
                            "order than the dates before it; export the times again, in one spelling"
                        )
            if len(orders) == 1:
                break
        for line, stamp, date, readings in unclear:
            if len({readings[order] for order in orders}) > 1:
                cures = " or ".join(
                    _spelling(stamp, date, order) for order in UNCLEAR_DATES if order in orders
                )
                raise InputError(
                    f"line {line}: {quoted(stamp)} does not show which is day and which month; give {cures}"
                )
        return min(orders)

    def _seconds(self, stamps: pl.Series) -> NDArray[np.float64]:
        zoned = getattr(stamps.dtype, "time_zone", None)
        seconds = np.asarray(stamps.dt.epoch("us").to_numpy() / 1e6)
        if zoned or not self._zone:
            return seconds
        # Clocks change on a quarter of an hour, so one look-up serves every row within it.
        quarters, rows = np.unique(np.nan_to_num(seconds).clip(DAY, LATEST) // 900 * 900, return_inverse=True)
        walls = [datetime.fromtimestamp(quarter, UTC).replace(tzinfo=self._zone) for quarter in quarters]
        first, second = (
            np.array([wall.replace(fold=fold).timestamp() for wall in walls])[rows] - quarters[rows]
            for fold in (0, 1)
        )
        # An hour that comes twice is in its second round once the clock has stepped back.
        for row in np.flatnonzero(second > first):
            before, again = self._repeated_hour
            step = seconds[row] - before
            again = abs(step) < DAY and (again or step < 0)
            self._repeated_hour = (seconds[row], again)
            first[row] = second[row] if again else first[row]
        return np.asarray((stamps.dt.epoch("us").to_numpy() + first.astype(np.int64) * 10**6) / 1e6)


def _is_stamp(text: str) -> bool:
    if text.isdecimal() and len(text) not in (8, 12, 14):  # an epoch can start like a date
        return False
    parts = re.match(STAMP, text)
    return bool(parts and (_readings(parts["date"], CLEAR_DATES) or _readings(parts["date"], UNCLEAR_DATES)))


def _mostly(column: Column, fits: Callable[[str], object]) -> bool:
    sample = column.sample[:: len(column.sample) // 10 + 1]
    return 2 * sum(1 for text in sample if fits(text)) > len(sample)


def _numbers(column: Column) -> NDArray[np.float64]:
    numbers = pl.Series(column.sample, dtype=pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers.drop_nulls().drop_nans().to_numpy()


def _epoch_unit(column: Column) -> int | None:
    """Ticks in a second, which the size shows."""
    numbers = _numbers(column)
    typical = float(np.median(numbers)) if len(numbers) else 0.0
    seconds = epoch(typical)
    return round(typical / seconds) if seconds else None


@lru_cache(4096)
def _readings(date: str, layouts: tuple[str, ...]) -> dict[str, int]:
    """The start of the day, for each layout that fits."""
    readings = {}
    for layout in layouts:
        try:
            day = datetime.strptime(re.sub(r"\W+", "-", date), layout)
        except ValueError:
            continue
        readings[layout] = int(day.replace(tzinfo=UTC).timestamp())
    return readings


def _spelling(stamp: str, date: str, order: str) -> str:
    """The option that reads `stamp` in that order."""
    half = re.search(r"(?i)[ap]m", stamp)
    clock = iter(("%I" if half else "%H", "%M", "%S", "%f"))
    rest = re.sub(r"(?i)[ap]m", "%p", re.sub(r"(Z|[-+]\d\d:?\d\d)$", "%z", stamp.partition(date)[2]))
    rest = re.sub(r"\d+", lambda digits: next(clock, digits[0]), rest)
    return f'--time-format "{order.replace("-", re.sub(r"[0-9]", "", date)[0])}{rest}"'


def _formatted(text: pl.Series, layout: str) -> pl.Series:
    # Polars spells fractions and zones otherwise than strptime.
    if ",%f" in layout:
        text = text.str.replace(r",(\d+\D*)$", ".$1")
    spelled = re.sub("[.,]%f", "%.f", layout).replace("%z", "%#z")
    try:
        return text.str.to_datetime(spelled, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--time-format {quoted(layout)}: {str(error).splitlines()[0]}") from None


def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise InputError(f"--timezone {quoted(name)} is unknown; give a name such as Europe/Berlin") from None
