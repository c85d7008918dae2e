"""Which column plays which role."""

from difflib import get_close_matches

from kinrec.data.reading.kinds import EVENTS, Reading, simplified
from kinrec.data.reading.table import Table
from kinrec.data.words import quoted
from kinrec.errors import unknown

# In a wide export these could mean anything (a parcel's weight), so they count only in a narrow table.
_VAGUE = {"rating": {"weight", "score", "count", "plays", "playcount", "label", "liked"}, "event": {"type"}}
_DATE_LIKE = r"^\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b|\d{9,}(\.\d+)?\s*$)"


def choose_columns(table: Table, reading: Reading) -> dict[str, str]:
    """Return the column of each role that the table has."""
    kind = reading.kind
    chosen: dict[str, str] = {}
    open_roles = []
    for role in kind.roles:
        given = reading.named(role)
        if given is None:
            open_roles.append(role)
        elif column := _find(given, table):
            chosen[role] = column
        elif given.lower() == "none" and role not in kind.needed:
            continue
        elif reading.inherited:
            open_roles.append(role)
        else:
            raise table.error(f"--{role}-col: {unknown('column', given, table.frame.columns)}")
    if "user" in chosen and chosen["user"] == chosen.get("item"):
        raise table.error(f"the user and the item cannot both be the column {quoted(chosen['user'])}.")
    if not table.headed:
        chosen |= _by_position(table, reading, open_roles, set(chosen.values()))
    for role in open_roles if table.headed else ():
        if column := _by_name(table, reading, role, set(chosen.values())):
            chosen[role] = column
    for role in kind.needed:
        if role not in chosen:
            raise table.error(_missing(role, table, reading))
    return {role: chosen[role] for role in kind.roles if role in chosen}


def _find(given: str, table: Table) -> str | None:
    columns = table.frame.columns
    if given in columns:
        return given
    alike = [column for column in columns if simplified(column) == simplified(given) != ""]
    if len(alike) == 1:
        return alike[0]
    return columns[int(given) - 1] if given.isdecimal() and 1 <= int(given) <= len(columns) else None


def _by_name(table: Table, reading: Reading, role: str, taken: set[str]) -> str | None:
    free = {column: simplified(column) for column in table.frame.columns if column not in taken}
    vague = table.frame.width <= 4 or (role == "event" and reading.options.weights)
    for tier in (*reading.kind.roles[role], _VAGUE.get(role, set()) if vague else set()):
        # Beside `product_id`, `product` is a name.
        found = [column for column, name in free.items() if name in tier and f"{name}id" not in free.values()]
        if len(found) > 1:
            fix = (
                f"Choose with --{role}-col." if reading.kind is EVENTS else f"Rename one of them to '{role}'."
            )
            exact = [column for column in found if free[column] == role]
            if reading.kind is not EVENTS and len(exact) == 1:
                return exact[0]
            raise table.error(
                f"the columns {' and '.join(map(quoted, found))} could each be the {role}. {fix}"
            )
        if found:
            return found[0]
    return None


def _by_position(table: Table, reading: Reading, open_roles: list[str], taken: set[str]) -> dict[str, str]:
    columns = [column for column in table.frame.columns if table.frame[column].count()] or table.frame.columns
    roles = list(reading.kind.positions)
    if len(columns) == 3 and "time" in reading.kind.roles and _is_dated(table, columns[2]):
        roles[2:] = ["time"]
    if reading.kind is EVENTS:
        calendar = len(columns) > 1 and _is_dated(
            table, columns[1], r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:"
        )
        if len(columns) > len(roles) or calendar:
            if {"user", "item"} & set(open_roles):
                raise table.error(
                    f"there is no header, and the {len(columns)} columns are not user, item, rating, time. "
                    "Give their numbers, such as --user-col 1 --item-col 3 --time-col 2."
                )
            return {}
    pairs = zip(roles, table.frame.columns, strict=False)
    return {role: column for role, column in pairs if role in open_roles and column not in taken}


def _is_dated(table: Table, column: str, pattern: str = _DATE_LIKE) -> bool:
    sample = table.frame[column].head(1000).drop_nulls()
    return not sample.dtype.is_nested() and bool(sample.cast(str).str.contains(pattern).any())


def _missing(role: str, table: Table, reading: Reading) -> str:
    names = {simplified(column): column for column in table.frame.columns}
    near = get_close_matches(role, names, 1, 0.7) or get_close_matches(f"{role}id", names, 1, 0.7)
    hint = f" Is it {quoted(names[near[0]])}?" if near else ""
    fix = f"Name it with --{role}-col." if reading.kind is EVENTS else f"Call it '{role}'."
    listed = ", ".join(map(quoted, table.frame.columns[:30]))
    return f"found no {role} column among {listed}.{hint} {fix}"
