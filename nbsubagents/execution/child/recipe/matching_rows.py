"""Which row of a shared pandas table each row of a made one came from."""

from typing import Any

_LEAST_SHARE = 0.8  # of old rows that a key must tell apart, and of new rows that it must find
_MOST_STRAYS = 0.05


def places_in_old(old: Any, new: Any, pairs: dict[Any, Any]) -> Any:
    """Each new row's position in `old`, or -1. None if nothing shows which rows are the same.

    The labels, each column, and the untouched columns together are tried as the key. The one that
    leaves the most cells alike wins. `pairs` has each column's new name by its old one.
    """
    columns = [_Key.of(old[was], new[now]) for was, now in pairs.items()]
    varied = [column for column in columns if column.before.max() > 0]
    untouched = [column for column in varied if column.has_no_new_values()]
    never_null = [column for column in untouched if not column.was_null.any()]
    labels = _Key.of(*(table.index.to_flat_index().to_series() for table in (old, new)))
    # After `reset_index` the labels still match, but they are other rows' labels.
    is_renumbered = list(new.index) == list(range(len(new)))
    keys = [labels, *varied, *(_together(some) for some in (untouched, never_null) if some)]
    best, most_alike = None, 0
    for key in keys:
        if (places := key.places()) is None:
            continue
        if key is labels and is_renumbered and any(c.has_strays(places) for c in untouched):
            continue
        alike = [column.alike(places) for column in varied]
        has_witness = any(
            same.mean() > 1 - _MOST_STRAYS
            for column, same in zip(varied, alike, strict=True)
            if column is not key
        )
        if has_witness and (count := sum(same.sum() for same in alike)) > most_alike:
            best, most_alike = places, count
            if untouched and (places >= 0).all() and all(c.alike(places).all() for c in untouched):
                break
    return best


class _Key:
    """A column before and after, with a whole number standing for each distinct value."""

    def __init__(self, codes: Any, was_null: Any) -> None:
        self.codes, self.was_null = codes, was_null
        self.before, self.after = codes[: len(was_null)], codes[len(was_null) :]

    @classmethod
    def of(cls, old: Any, new: Any) -> "_Key":
        import pandas

        both = pandas.concat([old, new], ignore_index=True)
        try:
            codes, _ = both.factorize(use_na_sentinel=False)
        except (TypeError, NotImplementedError):  # cells that hold lists
            codes, _ = both.map(str).factorize()
        return cls(codes, old.isna().to_numpy())

    def has_no_new_values(self) -> bool:
        """Whether dropping and sorting rows is enough to explain the column."""
        import numpy

        size = self.codes.max() + 1
        before, after = (numpy.bincount(c, minlength=size) for c in (self.before, self.after))
        return bool((after <= before).all())

    def places(self) -> Any:
        """Rows that share a value are matched in their order."""
        import pandas

        before, after = pandas.Series(self.before), pandas.Series(self.after)
        if before.nunique() < _LEAST_SHARE * len(before):
            return None
        old, new = (c * len(self.codes) + c.groupby(c).cumcount() for c in (before, after))
        places = pandas.Index(old).get_indexer(new)
        return places if (places >= 0).sum() > _LEAST_SHARE * len(places) else None

    def alike(self, places: Any) -> Any:
        return (self.before[places] == self.after)[places >= 0]

    def has_strays(self, places: Any) -> bool:
        explained = self.alike(places) | self.was_null[places][places >= 0]
        return bool(explained.mean() < 1 - _MOST_STRAYS)


def _together(columns: list[_Key]) -> _Key:
    import pandas

    codes = columns[0].codes
    for column in columns[1:]:
        codes, _ = pandas.factorize(codes * len(codes) + column.codes)
    return _Key(codes, columns[0].was_null)
