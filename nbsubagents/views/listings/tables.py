"""Plain tables, for the listings of `%agents`."""

from collections.abc import Sequence

from nbsubagents.views.render import Bundle, bundle


def table_bundle(
    title: str,
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    notes: Sequence[str] = (),
    *,
    figures_from: int | None = None,
) -> Bundle:
    """Columns from the index `figures_from` on are set to the right."""
    right = len(columns) if figures_from is None else figures_from
    return bundle("table", title=title, columns=columns, rows=rows, notes=notes, right=right)
