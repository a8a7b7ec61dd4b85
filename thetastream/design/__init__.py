"""From rows to examples: the terms, the design that holds them, checking, and columns' kinds."""
