"""The last rows, kept whole. Their summary is made afresh, so a row that leaves leaves no trace."""

from dataclasses import dataclass

from thetastream.core.examples import Examples
from thetastream.core.summary import Summary

_PAGES = 64
_SMALLEST_PAGE = 256


@dataclass
class Window:
    """Full pages never change, so each is stored once, and apart from the rest of the state."""

    size: int
    tail: Examples  # the newest rows: less than a page
    next_page: int = 0

    def __post_init__(self) -> None:
        self.pages: dict[int, Examples] = {}
        self._inner: Summary | None = None  # of all pages but the oldest, which is partly out

    def add(self, examples: Examples) -> None:
        page_size = max(self.size // _PAGES, _SMALLEST_PAGE)
        tail = Examples.join([self.tail, examples[-self.size :]])
        while len(tail) >= page_size:
            self.pages[self.next_page], tail = tail[:page_size], tail[page_size:]
            self.next_page, self._inner = self.next_page + 1, None
        self.tail = tail[-self.size :]
        while (len(self.pages) - 1) * page_size + len(self.tail) >= self.size:
            del self.pages[min(self.pages)]
            self._inner = None

    def select(self, sources: list[int]) -> None:
        self.pages = {number: page.selected(sources) for number, page in self.pages.items()}
        self.tail, self._inner = self.tail.selected(sources), None

    def examples(self) -> Examples:
        return Examples.join([*self.pages.values(), self.tail])[-self.size :]

    def summary(self) -> Summary:
        oldest, *inner = list(self.pages.values()) or [self.tail[:0]]
        if self._inner is None:
            columns = self.tail.X.shape[1] + self.tail.Y.shape[1]
            self._inner = Summary.empty(columns).add(Examples.join([*inner, self.tail[:0]]))
        room = self.size - sum(map(len, inner)) - len(self.tail)
        return self._inner.add(Examples.join([oldest[max(0, len(oldest) - room) :], self.tail]))
