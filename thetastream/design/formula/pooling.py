"""One formula over several models' rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from thetastream.design.design import Design
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.layout import Layout
from thetastream.design.formula.mapping import Translation
from thetastream.errors import InputError
from thetastream.ingest.names import plain


def pooled_formula(columns: Design, sources: Mapping[str, Design]) -> FormulaDesign:
    pool, spec = FormulaDesign.beside(columns), columns.spec
    for name in spec.lacking(pool.inputs):
        raise InputError(f'not every source has learned "{name}" alike; configure them to match')
    translations, counts = [], Counter[tuple[str, int]]()
    for name, source in sources.items():
        if not isinstance(source, FormulaDesign) or source.spec.timezone != spec.timezone:
            raise InputError(
                f'source "{name}" has no terms, or another timezone; configure it to match'
            )
        theirs = {plain(each.id) for each in source.layout.products}
        for term in (each.id for each in pool.layout.products if plain(each.id) not in theirs):
            raise InputError(f'source "{name}" lacks the term {term}; configure it to match')
        translations.append(translation := pool.translation(source))
        for column, levels in translation.levels.items():
            for level, count in zip(levels, source.seen.levels[column], strict=True):
                counts[plain(column), level] += count
    levels_seen = {
        column: [counts[plain(column), level] for level in range(len(levels))]
        for column, levels in pool.levels.items()
    }
    layout = replace(pool.layout, plan=translations[0].old.plan)  # for its baselines
    pool = replace(pool, seen=pool.seen._replace(levels=levels_seen))
    return pool.laid_out(_with_parts_of(layout, translations))


def _with_parts_of(layout: Layout, translations: list[Translation]) -> Layout:
    """With every part that any of the old layouts has had."""
    known = set(layout.features)
    parts = dict.fromkeys((p, part) for each in translations for p, part, _, _ in each.parts())
    new = [(p, part) for p, part in parts if (p.id, part) not in known]
    needed = [(p.id, part) for p, part in new if not layout.is_needless(p, np.array([part]))[0]]
    return replace(layout, features=layout.features + needed)
