"""The figures of an evaluation, a profile or a search, with their page."""

import html
from collections.abc import Iterator, Mapping
from typing import Any

from ._histograms import Histogram

_FRAME_HEIGHT_PX = 900


class Report(Mapping[str, Any]):
    """Figures by name, as the command prints them with `--json`.

    Attributes:
        html: The page with the plots, which a notebook shows. It is None if no page was drawn.
        histograms: An evaluation's rates in bins, by the names of its plots, such as `efficiency_vs_pt`.
    """

    def __init__(
        self,
        figures: dict[str, Any],
        *,
        html: str | None = None,
        text: str | None = None,
        histograms: dict[str, Histogram] | None = None,
    ) -> None:
        self.histograms = histograms or {}
        self._figures = figures
        self._text = text
        self.html = html

    def __getitem__(self, name: str) -> Any:
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        if self._text:
            return self._text
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:<{width}}  {_abbreviated(value)}" for name, value in self.items())

    def _repr_html_(self) -> str | None:
        if self.html is None:
            return None
        # In a frame, the page's styles and scripts do not meet the notebook's.
        style = f"width: 100%; height: {_FRAME_HEIGHT_PX}px; border: 0"
        return f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts" style="{style}"></iframe>'


def _abbreviated(value: object) -> str:
    if isinstance(value, dict | list):
        return f"({len(value)} entries)"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
