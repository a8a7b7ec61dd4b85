"""`terms`: a formula is a sum of products of factors, and each product gives some features."""
