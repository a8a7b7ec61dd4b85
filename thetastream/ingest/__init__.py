"""From the bytes of entries and files, and from Python's data, to rows. It knows no model."""
