"""Reading a column as times in UTC. Polars parses; this works out which format to give it."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from kinrec.data.options import DateOrder
from kinrec.data.reading import cells
from kinrec.data.reading.kinds import Reading, simplified
from kinrec.data.reading.table import Table
from kinrec.data.words import quoted

_FIX = "Write times as 2024-03-18 09:14:00 or as epoch seconds, or read without them: --time-col none."
_CHOOSE = "Choose with --time-col."
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EXCEL_EPOCH = 25569
_EXCEL_DAYS = (32874, 54789)
"""1990 to 2050, as a spreadsheet counts."""
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_CLOCK = r"(?<!\d)\d\d?:\d\d(:\d\d(\.\d+)?)?(\s?[ap]m)?"
_SHORT_DATE = r"(?<![\d:])(\d\d?)([-/.] ?)\d\d?\2(\d{4}|\d\d)(?![\d:])"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Each turns one piece of a written time into its part of a format, in this order.
_PIECES = (
    (r"^\d{8}T\d{6}", "%Y%m%dT%H%M%S"),
    (r"(?<=[Sfp])( ?(?:UTC|GMT)?)[-+]\d\d(:?\d\d)?\b", r"\1%#z"),
    (r"(?<!\d)\d{4}([-/.] ?)\d\d?\1\d\d?(?!\d)", r"%Y\1%m\1%d"),
    (r"^\d{4}年\d\d?月\d\d?日", "%Y年%m月%d日"),
    (r"^\d\d? \d\d?, \d{4}$", "%m %d, %Y"),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", "%A"),
    (rf"(?<!\d)\d\d?(\.?[- /]?){_MONTH}([- /]?)\d\d(?!\d)", r"%d\1%B\2%y"),
    (rf"(?<!\d)\d\d?(\.?[- /]?){_MONTH}", r"%d\1%B"),
    (rf"{_MONTH}(\.?[- /]+)\d\d?(?!\d)", r"%B\1%d"),
    (r"(?<!\d)\d{4}(?!\d)", "%Y"),
)


def read_times(table: Table, column: str, reading: Reading) -> pl.Series:
    """Return Datetimes in UTC: in microseconds, or in nanoseconds where the source is that fine."""
    table = _with_whole_times(table, column, chosen=reading.named("time") is not None)
    values = table.frame[column]
    if values.dtype in (pl.Date, pl.Datetime):
        unit: Any = "ns" if getattr(values.dtype, "time_unit", None) == "ns" else "us"
        times = _in_utc(values.cast(pl.Datetime(unit, getattr(values.dtype, "time_zone", None))), reading)
    elif values.dtype.is_numeric():
        values = values if values.dtype.is_integer() else values.cast(pl.Float64).fill_nan(None)
        times = _from_numbers(table, values, reading)
    else:
        values, times = _from_text(table, column, reading)
    unread = times.is_null() & values.is_not_null()
    if unread.any() and re.search(_SHORT_DATE, str(values.filter(unread)[0])):
        reason = "is not a time, or has its day and month in another order than the rest. See --date-order."
        table.refuse(column, unread, reason)
    table.refuse(column, unread, f"is not a time. {_FIX}")
    return times


def _with_whole_times(table: Table, column: str, chosen: bool) -> Table:
    """Where the column holds only the clock or only the day, join it with its other half."""
    others = {simplified(name): name for name in table.frame.columns if name != column}
    dates = [others[name] for name in ("date", "day") if name in others][:1]
    dates = dates or [name for simple, name in others.items() if simple.endswith("date")]
    first = str(*table.frame[column].head(1000).drop_nulls().head(1).to_list()).strip()
    if "date" in others and not chosen and re.fullmatch(r"\d{1,6}", first):
        raise table.error(f"{quoted(column)} and {quoted(dates[0])} could each be the time. {_CHOOSE}")
    if not dates or not re.fullmatch(rf"(?i)(1899-12-3\d )?{_CLOCK}", first):
        return table
    if len(dates) > 1:
        rivals = " and ".join(map(quoted, dates))
        raise table.error(f"{rivals} could each be the day of the clock in {quoted(column)}. {_CHOOSE}")
    [date] = dates
    clock = cells.text(table, column).str.replace(r"^1899-12-3\d ", "")
    day = cells.text(table, date).str.replace(r" 00:00:00(\.0+)?$", "")
    return replace(table, frame=(day + " " + clock).fill_null(day).to_frame(column))


def _from_text(table: Table, column: str, reading: Reading) -> tuple[pl.Series, pl.Series]:
    """Return the cells that state a time, and the times."""
    values = cells.text(table, column)
    # Looking for "n/a" in every cell is slow, so first see whether a quick try leaves any cell unread.
    for _ in range(2):
        first = values.drop_nulls().first() if values.has_nulls() else values.first()
        if first is None or re.fullmatch(r"[-+]?\d+([.,]\d+)?([eE]\+?\d+)?", str(first)):
            numbers = values.cast(pl.Int64, strict=False)
            if numbers.null_count() > values.null_count():
                numbers = (
                    values.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)
                )
            times = _from_numbers(table, numbers, reading, written=True)
        else:
            times = _from_dates(table, values, reading)
        if times.null_count() == values.null_count():
            break
        absent_before, values = values.null_count(), cells.stated(table, column)
        if values.null_count() == absent_before:
            break
    return values, times


def _from_numbers(table: Table, numbers: pl.Series, reading: Reading, written: bool = False) -> pl.Series:
    unit, column = reading.options.time_unit, numbers.name
    if not numbers.count():
        return numbers.cast(pl.Datetime("us", "UTC"))
    least, most = (
        float(bound) for bound in numbers.to_frame().select(a=pl.min(column), b=pl.max(column)).row(0)
    )
    if unit is None and numbers.dtype.is_integer():
        for digits, format in _COMPACT.items():
            if 1950 * 10 ** (digits - 4) <= least <= most < 2100 * 10 ** (digits - 4):
                times = numbers.cast(pl.String).str.to_datetime(format, time_unit="us", strict=False)
                if times.null_count() == numbers.null_count():
                    return _in_utc(times, reading)
    if unit is None and written and _EXCEL_DAYS[0] <= least <= most <= _EXCEL_DAYS[1]:
        if numbers.dtype.is_integer() and "date" not in simplified(column):
            reason = "may be a spreadsheet's day number or a count. Give --time-unit excel or --time-unit s."
            table.refuse(column, numbers.is_not_null(), reason)
        reading.notes.append(f"{table.name}: read {quoted(column)} as a spreadsheet's day numbers.")
        unit = "excel"
    if unit == "excel":
        seconds = ((numbers.cast(pl.Float64) - _EXCEL_EPOCH) * 86400).round()
        return _in_utc(_from_epoch(seconds, "s").dt.replace_time_zone(None), reading)
    sizes = numbers.abs()
    times = _from_epoch(numbers, unit or _unit_of(max(abs(least), abs(most))))
    if unit is None and _unit_of(least) != _unit_of(most):
        # One log may mix units. From 1e9 up to 4e9, they are all this century's seconds.
        for name, per_second in _PER_SECOND.items():
            recent = (sizes.cast(pl.Float64) / per_second).is_between(1e9, 4e9).fill_null(False)
            times = _from_epoch(numbers, name).cast(times.dtype, strict=False).zip_with(recent, times)
    return times


def _unit_of(size: float) -> str:
    """As seconds 1e11 is past the year 5000, and as milliseconds it is in 1973."""
    return next((unit for unit, per_second in _PER_SECOND.items() if abs(size) < 1e11 * per_second), "ns")


def _from_epoch(numbers: pl.Series, unit: str) -> pl.Series:
    """Return null for whatever falls outside the years 1 to 9999."""
    if unit == "ns":
        return numbers.cast(pl.Int64, strict=False).cast(pl.Datetime("ns", "UTC"))
    number = pl.col(numbers.name).cast(pl.Int64 if numbers.dtype.is_integer() else pl.Float64, strict=False)
    sound = number.is_between(-62_135_596_800 * _PER_SECOND[unit], 253_402_300_799 * _PER_SECOND[unit])
    micros = pl.when(sound).then(number * (10**6 // _PER_SECOND[unit])).round().cast(pl.Int64, strict=False)
    return numbers.to_frame().select(micros.cast(pl.Datetime("us", "UTC"))).to_series()


def _from_dates(table: Table, values: pl.Series, reading: Reading) -> pl.Series:
    order = reading.options.date_order
    times = _parse(values, order, reading)
    if (order and not reading.inherited) or times.null_count() == values.null_count():
        return times
    short = times.is_null() & values.str.contains(r"(^|\s)\d\d?[-/.] ?\d\d?[-/.] ?\d\d")
    if not short.any():
        return times
    orders: list[DateOrder] = ["day-first", "month-first"]
    readings = {order: _parse(values, order, reading) for order in orders}
    if mark := re.match(r"\d\d([-/.])\d\d\1\d\d\b", values.filter(short)[0]):
        # With slashes or dots the year rarely leads. It is a rival where it draws the dates closer together.
        year_first = _parse(values, "year-first", reading)
        if mark[1] == "-" or _span(year_first) < _span(max(readings.values(), key=pl.Series.count)):
            readings["year-first"] = year_first
    fewest = min(times.null_count() for times in readings.values())
    (order, times), *rivals = [each for each in readings.items() if each[1].null_count() == fewest]
    for rival, other in rivals:
        if (times.is_null() == other.is_null()).all():
            ways = " or ".join(way.replace("-", " ") for way in (order, rival))
            fix = f"Give --date-order {order} or --date-order {rival}."
            table.refuse(values.name, times != other, f"can be read {ways}, as can every date there. {fix}")
    if not rivals:
        # A test or update file often covers too few days to show the order, so it is kept for them.
        reading.options = replace(reading.options, date_order=order)
        reading.notes.append(f"{table.name}: read the dates {order.replace('-', ' ')}.")
    return times


def _span(times: pl.Series) -> float:
    """Return the time from first to last; endless if nothing could be read."""
    numbers = times.drop_nulls().to_physical().to_numpy()
    return float(numbers.max() - numbers.min()) if len(numbers) else float("inf")


def _parse(values: pl.Series, order: DateOrder | None, reading: Reading) -> pl.Series:
    """Parse in the format of the first cell, then the rest in the format of its first, and so on."""
    fine = values.head(1000).str.contains(r":\d\d\.\d{7}").any()
    fine = fine and values.str.contains(r"^(19|20|21)\d\d-").all()  # Nanoseconds overflow in far years.
    times = pl.Series(values.name, dtype=pl.Datetime("ns" if fine else "us", "UTC")).extend_constant(
        None, len(values)
    )
    left = values.is_not_null()
    while left.any():
        rest = values if left.all() else values.filter(left)
        format = _format_of(rest[0], order)
        if format is None:
            break
        parse = pl.first().str.to_datetime(
            format, time_unit="ns" if fine else "us", strict=False, cache=False
        )
        parsed = rest.to_frame().lazy().select(parse).collect(engine="streaming").to_series()
        # %Y takes "24" for a year too.
        too_early = (parsed.to_physical() < -(10**10) * 10**6).fill_null(False) & (not fine)
        parsed = parsed.set(too_early, None) if too_early.any() else parsed
        parsed = _in_utc(parsed, reading, is_utc=bool(re.search("Z|UTC|GMT", format)))
        times = parsed if len(rest) == len(values) else times.scatter(left.arg_true(), parsed)
        if not parsed.count():
            break
        left &= times.is_null()
    return times


def _format_of(value: str, order: DateOrder | None) -> str | None:
    """Return the format that `value` is written in, if it is a date."""

    def clock(found: re.Match[str]) -> str:
        seconds, fraction, half = found.groups()
        rest = ":%M" + (":%S" if seconds else "") + ("%.f" if fraction else "")
        return f"%I{rest}{half[:-2]}%p" if half else f"%H{rest}"

    def short_date(found: re.Match[str]) -> str:
        year = "%Y" if len(found[3]) == 4 else "%y"
        parts = {
            "day-first": ("%d", "%m", year),
            "month-first": ("%m", "%d", year),
            "year-first": ("%y", "%m", "%d"),
        }
        return found[2].join(parts[order]) if order else "?"

    if "%" in value or len(value) > 100:
        return None
    format = re.sub(_SHORT_DATE, short_date, re.sub(_CLOCK, clock, value, count=1, flags=re.I), count=1)
    format = re.sub(r"(?<=%M)( ?)[-+]\d\d:?\d\d\b", r"\1%#z", format)
    for piece, replacement in _PIECES:
        format = re.sub(piece, replacement, format, count=1, flags=re.I)
    # Anything else, such as EST or a stray number, would be passed over as if it meant nothing.
    unread = re.sub(r"%[.#]?[a-zA-Z]|UTC|GMT|\bat\b|(?<=%d)(st|nd|rd|th)|[TZ年月日\s,./:-]", "", format)
    whole = len(re.findall("%[Yy]", format)) == 1 and format.count("%d") == 1
    return format if whole and not unread else None


def _in_utc(times: pl.Series, reading: Reading, is_utc: bool = False) -> pl.Series:
    if getattr(times.dtype, "time_zone", None) is None:
        zone = reading.options.time_zone
        if is_utc or zone is None:
            return times.to_physical().cast(pl.Datetime(times.dtype.time_unit, "UTC"))  # type: ignore[attr-defined]
        times = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return times.dt.convert_time_zone("UTC")
