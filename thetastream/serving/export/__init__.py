"""What export needs beside `formula.py` and `sql.py`, most of it for models with terms."""
