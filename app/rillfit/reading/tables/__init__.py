"""CSV, Parquet and Arrow, read through a data frame. Polars and PyArrow load only from here."""
