"""The factors that sum up a column's recent values."""
