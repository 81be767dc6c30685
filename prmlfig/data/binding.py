"""Give a formula's names their meanings: constants, definitions, columns and indices. The rest are variables."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from prmlfig import limits
from prmlfig.data.checks import domain_rules, prior_in, require_small
from prmlfig.data.dated import with_digits_as_dates
from prmlfig.data.spelling import EXACT_INTEGERS, find_level, level_name
from prmlfig.data.table import Table, first_true
from prmlfig.dates import period_of
from prmlfig.errors import InputError, abridged, quoted, suggestion
from prmlfig.formula.distributions import DISTRIBUTIONS
from prmlfig.formula.graph import Node, add, columns_in, node, number, postorder, rewrite, substitute, symbol
from prmlfig.formula.lower import PI, internal
from prmlfig.formula.parse import Formula
from prmlfig.formula.primitives import COMPARISONS
from prmlfig.formula.program import Program
from prmlfig.numerics import Array

ROW = "row"  # as an index, the row's own place


def element(name: str, level: str) -> str:
    return f"{name}[{level}]"


class Binder:
    """`formulas` are all that will be bound besides the definitions: an index in any of them declares its levels."""

    def __init__(
        self,
        constants: Mapping[str, float],
        definitions: Mapping[str, Formula],
        table: Table | None,
        formulas: Iterable[Formula] = (),
        latent: Collection[str] = (),
    ) -> None:
        self.latent = latent  # each is one vector node, u[], where any other indexed variable is a node a level
        self.constants, self.definitions, self.table = constants, definitions, table
        self.levels: dict[str, list[str]] = {}  # of each indexed variable
        self.index_columns: dict[str, tuple[str, str]] = {}  # for each column of codes: its variable, and its index
        self._derived: dict[str, Array] = {}  # columns that we make: codes, and comparisons with text
        self._levels_of: dict[str, tuple[list[str], Array]] = {}
        self._bound: dict[str, Node] = {}
        self._written_out: dict[str, Node] = {}
        self._open: list[str] = []  # the definitions that are being expanded
        self._find_levels([*formulas, *definitions.values()])
        self.fixed: dict[str, float] = {}  # the levels that constants fix
        for key, value in constants.items():
            if name := self.level_named(key):
                self.fixed[name] = value

    def level_named(self, key: str) -> str | None:
        """The level that a setting's key means, which may be written b[A], b["A"] or b[1.0]; None if there is none."""
        owner, bracket, level = (part.strip() for part in key.partition("["))
        if not (bracket and level.endswith("]")):
            return None
        found = find_level(level[:-1].strip(" \"'"), self.levels.get(owner, []))
        return None if found is None else element(owner, found)

    def free_names(self, owner: str) -> list[str]:
        """A variable's own name, or those of its levels that are not fixed."""
        names = [element(owner, level) for level in self.levels[owner]] if owner in self.levels else [owner]
        return [name for name in names if name not in self.fixed]

    def written_out(self, tree: Node) -> Node:
        """A parsed formula that has been bound without fault, with its definitions in place of their names."""
        new: dict[Node, Node] = {}
        for old in postorder(tree, closed="index"):
            name = (old.args[0] if old.op == "index" else old).name
            if old.op in ("name", "index") and name in self.definitions:
                if name not in self._written_out:
                    self._written_out[name] = self.written_out(self.definitions[name].tree)
                body = self._written_out[name]
                new[old] = self._with_index(body, old.args[1]) if old.op == "index" else body
            else:
                new[old] = node(old.op, *(new[arg] for arg in old.args)) if old.args and old.op != "index" else old
        return new[tree]

    def _with_index(self, tree: Node, key: Node) -> Node:
        """A definition's body, as `name[key]` means it."""
        if tree.op == "name" and tree.name in self.levels:
            return node("index", tree, key)
        if tree.op == "index":
            is_picked = self.is_index(tree.args[1]) and not self.is_index(key)
            return node("index", tree.args[0], key) if is_picked else tree
        is_open = tree.args and tree.op != "sum"
        return node(tree.op, *(self._with_index(arg, key) for arg in tree.args)) if is_open else tree

    def codes(self, owner: str, key: Node) -> Array:
        """Which of its levels `owner[key]` is: on each row, or once if it is picked."""
        if self.is_index(key):
            return self._codes(owner, key.name)
        picked = find_level(self._level(key) or "", self.levels[owner])
        return np.flatnonzero([level == picked for level in self.levels[owner]])

    def source(self, name: str) -> str:
        """The user's column that a column of a bound formula was made from."""
        return self.index_columns[name][1] if name in self.index_columns else name.partition("=")[0]

    def scalar(self, formula: Formula) -> Node:
        """A formula that must come to one number."""
        tree = self.bind(formula)
        if name := next(iter(columns_in(tree, with_sums=False)), ""):
            own = self.source(name)
            formula.fail(f"'{own}' is a column of the data, so it belongs inside sum(...)", symbol(own))
        self.require_indexed(tree, formula)
        return tree

    def require_indexed(self, tree: Node, formula: Formula) -> None:
        if name := min(tree.names & self.levels.keys(), default=""):
            advice = f'write {name}["{self.levels[name][0]}"] for one, or put it in a sum(...) without columns for all'
            formula.fail(f"'{name}' has levels, so it needs an index: {advice}", symbol(name))

    def of_columns(self, formula: Formula) -> Node:
        """A formula that may hold no variable."""
        assert self.table is not None
        tree = self.bind(formula)
        if name := min(tree.names, default=""):
            formula.fail(f"'{name}' is not a column{suggestion(name, filter(None, self.table.headings))}", symbol(name))
        return tree

    def definition(self, name: str) -> Node:
        if name in self._open:
            raise InputError(
                f"is defined in terms of itself: {' → '.join([*self._open[self._open.index(name) :], name])}"
            )
        if name not in self._bound:
            self._open.append(name)
            try:
                limits.require(len(self._open), limits.DEFINITION_DEPTH, "the depth of definitions within definitions")
                self._bound[name] = self.bind(self.definitions[name])
            except InputError as error:
                if not error.is_placed:
                    error.key, error.is_placed = ("define", name), True
                raise
            self._open.pop()
        return self._bound[name]

    def levels_in(self, tree: Node) -> list[str]:
        """Those of its one index, or "" if it has none. If it depends on the rows, it has no level at all."""
        columns = columns_in(tree)
        if set(columns) - self.index_columns.keys() or any(here.op == "sum" for here in postorder(tree)):
            return []
        owners = [*(self.index_columns[name][0] for name in columns), *sorted(tree.names & self.levels.keys())]
        if not owners:
            return [""]
        if len({self.index_columns[name][1] for name in columns}) > 1 or not self._share_levels(owners):
            return []
        return self.levels[owners[0]]

    def columns(self, tree: Node) -> dict[str, Array]:
        """What a Program needs to evaluate `tree` on the rows in use."""
        if self.table is None:
            return {}
        found = {
            name: self._derived[name] if name in self._derived else self.table.numbers(name)
            for name in columns_in(tree)
        }
        return found or {ROW: np.zeros(len(self.table))}

    def on_rows(self, tree: Node) -> Array:
        """The values of a formula that has no variable."""
        return np.asarray(
            Program(tree, [], self.columns(tree) if columns_in(tree) else {}).on_rows(np.empty((1, 0)))[0]
        )

    def bind(self, formula: Formula) -> Node:
        new: dict[Node, Node] = {}
        for old in postorder(formula.tree):
            new[old] = self._meaning(old, [new[arg] for arg in old.args], formula)
        tree = new[formula.tree]
        if tree.op == "text":
            formula.fail("text can only be an index, or be compared with a column", tree)
        require_small(tree)
        return tree

    def _meaning(self, old: Node, args: list[Node], formula: Formula) -> Node:
        if old.op == "name":
            return self._name(old.name)
        if old.op == "index":
            return self._indexed(old, args, formula)
        if texts := [arg for arg in args if arg.op == "text"]:
            dated = self._with_date(old.op, args, texts[0], formula)
            return self._compared(old.op, args, texts[0], formula) if dated is None else dated
        if old.op in COMPARISONS:
            self._require_quoted_date(old, args, formula)
        if old.op in ("==", "!="):
            _require_exact(args, formula)
        if old.op in ("sum", "mean", "sd"):
            return self._summed(old, args[0], formula) if old.op == "sum" else self._statistic(old, args[0], formula)
        if old.op in DISTRIBUTIONS:
            self._check_arguments(old, args, formula)
        return node(old.op, *args) if args else old

    def _name(self, name: str) -> Node:
        if name in self.definitions:
            return self.definition(name)
        if name in self.constants:
            return number(self.constants[name])
        return node("column", name=name) if self._is_column(name) else symbol(name)

    def _is_column(self, name: str) -> bool:
        return self.table is not None and name in self.table.columns

    def is_index(self, key: Node) -> bool:
        return (
            key.op == "name"
            and self.table is not None
            and key.name not in self.constants
            and (self._is_column(key.name) or key.name == ROW)
        )

    def levels_of(self, column: str) -> tuple[list[str], Array]:
        assert self.table is not None
        if self._is_column(column):
            if column not in self._levels_of:
                self._levels_of[column] = self.table.levels(column)
            return self._levels_of[column]
        return [str(row + 1) for row in range(len(self.table))], np.arange(len(self.table))

    def _find_levels(self, formulas: list[Formula]) -> None:
        """An index that is a column says what the levels are. Without one, they are those that are picked."""
        pairs = [here.args for formula in formulas for here in postorder(formula.tree) if here.op == "index"]
        pairs = [(owner, key) for owner, key in pairs if owner.name not in self.definitions]
        from_columns = {owner.name for owner, key in pairs if self.is_index(key)}
        for owner, key in pairs:
            if self.is_index(key):
                found = self.levels_of(key.name)[0]
            elif owner.name not in from_columns and (level := self._level(key)) is not None:
                found = [level]
            else:
                continue
            levels = list(dict.fromkeys([*self.levels.get(owner.name, []), *found]))
            most = limits.LATENT_LEVELS if owner.name in self.latent else limits.VARIABLES
            limits.require(len(levels), most, f"the number of levels of {owner.name}[{key.name}]")
            is_numeric = all(level.removeprefix("-").replace(".", "", 1).isdecimal() for level in levels)
            self.levels[owner.name] = sorted(levels, key=float) if is_numeric else levels

    def _level(self, key: Node) -> str | None:
        if key.op == "name":
            return level_name(self.constants[key.name]) if key.name in self.constants else None
        return key.name if key.op == "text" else level_name(key.number)

    def _indexed(self, old: Node, args: list[Node], formula: Formula) -> Node:
        (owner, key), meaning = old.args, args[0]
        if owner.name not in self.definitions and meaning is not owner:
            formula.fail(
                f"'{owner.name}' is a {'column' if meaning.op == 'column' else 'constant'}, and has no levels", old
            )
        if self.is_index(key):
            return substitute(
                meaning, {name: self._gathered(name, key.name) for name in meaning.names & self.levels.keys()}
            )
        if (level := self._level(key)) is None:
            known = (
                suggestion(key.name, filter(None, self.table.headings))
                if self.table is not None
                else ", and no data is given"
            )
            formula.fail(f"an index must be a column, a number or \"text\"; '{key.name}' is none{known}", key)
        choices = self.levels_in(meaning)
        if (found := find_level(level, choices)) is None:
            known = abridged([choice for choice in choices if choice], 12) or "none"
            formula.fail(f"{owner.name} has no level {quoted(level)}; its levels are: {known}", old)
        return self.at_level(meaning, found)

    def _element(self, owner: str, level: str) -> Node:
        name = element(owner, level)
        return number(self.fixed[name]) if name in self.fixed else symbol(name)

    def fixed_values(self, owner: str) -> Array:
        """For each level, its constant or NaN."""
        values = np.full(len(self.levels[owner]), np.nan)
        fixed = {key[len(owner) + 1 : -1]: value for key, value in self.fixed.items() if key.startswith(f"{owner}[")}
        if fixed:
            values[self._places(owner, list(fixed))] = list(fixed.values())
        return values

    def with_picks_taken(self, tree: Node) -> Node:
        """With each latent level that is picked by name taken from its vector."""
        picks = {name: name.partition("[")[::2] for name in tree.names if not name.endswith("[]")}
        taken = {
            name: self._by_codes(owner, f"{name} picked", self._places(owner, [level[:-1]]))
            for name, (owner, level) in picks.items()
            if owner in self.latent
        }
        return substitute(tree, taken)

    def _places(self, owner: str, levels: list[str]) -> Array:
        if levels == self.levels[owner]:
            return np.arange(len(levels))
        places = {level: place for place, level in enumerate(self.levels[owner])}
        return np.array([places.get(level, -1) for level in levels], dtype=int)

    def _codes(self, owner: str, column: str) -> Array:
        own, codes = self.levels_of(column)
        if ((places := self._places(owner, own)) < 0).any():
            raise InputError(f"{column} has levels that {owner} has not")
        return np.asarray(places[codes])

    def _gathered(self, name: str, column: str) -> Node:
        self.index_columns[codes_name := element(name, column)] = name, column
        return self._by_codes(name, codes_name, self._codes(name, column))

    def _by_codes(self, name: str, codes_name: str, codes: Array) -> Node:
        self._derived[codes_name], column = codes, node("column", name=codes_name)
        if not self.levels[name]:
            return number(0)
        if name in self.latent:
            return node("take", column, symbol(f"{name}[]"))
        return node("gather", column, *(self._element(name, level) for level in self.levels[name]))

    def _share_levels(self, names: Iterable[str]) -> bool:
        return len({frozenset(self.levels[name]) for name in names}) == 1

    def at_level(self, tree: Node, level: str) -> Node:
        def picked(here: Node) -> Node:
            if here.op in ("gather", "take"):
                return self._element(self.index_columns[here.args[0].name][0], level)
            return self._element(here.name, level) if here.op == "name" and here.name in self.levels else here

        return rewrite(tree, picked)

    def _with_date(self, op: str, args: list[Node], text: Node, formula: Formula) -> Node | None:
        """Text as a date, if the data have dates; else None. Beside a column, it is a whole day, month or year."""
        columns, period = self.table.columns if self.table is not None else {}, period_of(text.name)
        name = next((arg.name for arg in args if arg.op == "column" and arg.name in columns), "")
        is_equality, is_after = op in ("==", "!="), args[-1] is text
        if op not in COMPARISONS or not name:
            if period is None or not any(column.is_dates for column in columns.values()):
                return None
            starts = [number(period[0]) if arg is text else arg for arg in args]
            others = [arg for arg in starts if arg.op == "text"]
            return self._with_date(op, starts, others[0], formula) if others else node(op, *starts)
        column = with_digits_as_dates(columns[name])
        if not column.is_dates or (is_equality and (period is None or np.isnan(column.values).any())):
            return None
        if period is None:
            formula.fail(f'{quoted(text.name)} is not a date; write the year first, as in "2024-01-31"', text)
        start, end = period
        if columns[name].is_dates and not is_equality:  # as a formula of the column, which holds between the rows too
            is_inclusive = op in (("<=", ">") if is_after else (">=", "<"))
            bound = number(np.nextafter(end, start) if is_inclusive else start)
            return node(op, *(bound if arg is text else arg for arg in args))
        sides = np.where((start <= column.values) & (column.values < end), 0, np.sign(column.values - start))
        holds = COMPARISONS[op](sides if is_after else -sides, np.zeros(()))
        if op == "==" and not holds.any():  # which is reported as for any other level
            return None
        self._derived[derived := f"{name}={op}{is_after}{text.name}"] = holds.astype(float)
        return node("column", name=derived)

    def _require_quoted_date(self, old: Node, args: list[Node], formula: Formula) -> None:
        """Without its quotes, 2024-1-31 is a difference, and 2024 a day in 1975."""
        for column, other in zip(args, reversed(old.args)):
            is_dates = (
                self.table is not None and self._is_column(column.name) and self.table.columns[column.name].is_dates
            )
            if column.op == "column" and is_dates and not other.names:
                formula.fail(f'{column.name} holds dates, so compare it with one in quotes, as in "2024-01-31"', old)

    def _compared(self, op: str, args: list[Node], text: Node, formula: Formula) -> Node:
        column = next((arg for arg in args if arg.op == "column"), None)
        if op not in ("==", "!=") or column is None or self.table is None:
            formula.fail("text can only be an index, or be compared with a column by == or !=", text)
        cells = self.table.text(column.name)
        level = find_level(text.name, (self.table.whole or self.table).columns[column.name].levels()[0])
        if level is None:
            known = abridged(list(dict.fromkeys(cells)), 12)
            formula.fail(f"{column.name} is never {quoted(text.name)}; it holds: {known}", text)
        self._derived[name := f"{column.name}={text.name}"] = np.asarray(cells == level, dtype=float)
        column = node("column", name=name)
        return column if op == "==" else number(1) - column

    def _summed(self, old: Node, inner: Node, formula: Formula) -> Node:
        """Over the levels of a bare indexed variable, if there is no column; else over the rows."""
        bare = sorted(inner.names & self.levels.keys())
        if bare and not columns_in(inner, with_sums=False):
            if not self._share_levels(bare):
                formula.fail(f"{' and '.join(bare)} have different levels, so they need a sum each", old)
            if not set(bare).isdisjoint(self.latent):
                return self._over_levels(inner, bare)
            limits.require(
                len(self.levels[bare[0]]) * len(postorder(inner)), limits.EXPANDED_FORMULA, "this sum, written out,"
            )
            return add(*(self._summand(inner, bare, level) for level in self.levels[bare[0]]))
        if self.table is None:
            formula.fail("sum(...) runs over the rows of data, but no data is given", old)
        if prior := prior_in(inner, self._derived):
            owners = {name.partition("[")[0] for name in prior.args[0].names}
            calls = (call for call in postorder(old) if call.op == prior.op and call.args[0].names & owners)
            where = next(calls, old)
            formula.fail(
                f"this {prior.op} is a prior, which this sum would count once for every row; move it outside", where
            )
        self.require_indexed(inner, formula)
        return node("sum", inner)

    def _over_levels(self, inner: Node, bare: list[str]) -> Node:
        """As a sum over rows, with a row for each level. Where every latent level is fixed, a row has no weight."""
        levels, taken, is_free = self.levels[bare[0]], {}, []
        for name in bare:
            codes = self._places(name, levels)
            taken[name] = self._by_codes(name, f"{name}[levels of {bare[0]}]", codes)
            is_free += [np.isnan(self.fixed_values(name))[codes]] if name in self.latent else []
        self._derived[weights := f"[free levels of {', '.join(bare)}]"] = 1.0 * np.any(is_free, axis=0)
        return node("sum", node("column", name=weights) * substitute(inner, taken))

    def _summand(self, inner: Node, bare: list[str], level: str) -> Node:
        """Without the terms that are about a fixed level: a density is about its first argument."""
        free = {name for name in bare if element(name, level) not in self.fixed}

        def is_kept(term: Node) -> bool:
            subjects = term.args[0].names.intersection(bare) if term.op in DISTRIBUTIONS else None
            return not free.isdisjoint(subjects or term.names.intersection(bare) or bare)

        kept = add(*filter(is_kept, inner.args if inner.op == "add" else [inner]))
        return substitute(kept, {name: self._element(name, level) for name in bare})

    def _statistic(self, old: Node, inner: Node, formula: Formula) -> Node:
        if inner.names or not columns_in(inner):
            unknown = f"; '{min(inner.names)}' is not one" if inner.names else ""
            formula.fail(f"{old.op}(...) takes columns of the data{unknown}", old)
        values = self.on_rows(inner)
        if len(values) < (2 if old.op == "sd" else 1):
            formula.fail(f"there are too few rows for {old.op}(...)", old)
        if not np.isfinite(values).all():
            raise self.row_error(
                int(np.isfinite(values).argmin()), inner, f"what {old.op}(...) takes is undefined here"
            )
        return number(values.mean() if old.op == "mean" else values.std(ddof=1))

    def _check_arguments(self, call: Node, args: list[Node], formula: Formula) -> None:
        """Those that hold no variable, against the distribution's domain."""
        distribution = DISTRIBUTIONS[call.op]
        for test, parts, demand in domain_rules(distribution, args):
            tree = substitute(internal(test), parts)
            if (row := first_true(~(self.on_rows(tree) > 0))) is not None:
                got = " and ".join(f"{self.on_rows(part).take(row, mode='clip'):.10g}" for part in parts.values())
                reason = f"{call.op}({distribution.parameters}) needs {demand}; got {got}"
                if columns_in(tree):
                    raise self.row_error(row, tree, reason)
                formula.fail(reason, call)

    def row_error(self, row: int, tree: Node, reason: str) -> InputError:
        assert self.table is not None
        return self.table.error(row, {name.partition("=")[0] for name in columns_in(tree)}, reason)


def _require_exact(args: list[Node], formula: Formula) -> None:
    """As numbers, long identifiers would equal their neighbours."""
    column = next((arg for arg in args if arg.op == "column"), None)
    if column is not None and any(arg.op == "number" and abs(arg.number) >= EXACT_INTEGERS for arg in args):
        reason = f'this number is too long to compare exactly; put it in quotes, as in {column.name} == "..."'
        formula.fail(reason, symbol(column.name))


def with_pi(constants: Mapping[str, float], taken: Iterable[str] = ()) -> dict[str, float]:
    return {name: value.number for name, value in PI.items() if name not in taken} | dict(constants)
