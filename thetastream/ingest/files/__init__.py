"""Reading tables from files, however they were saved."""

from thetastream.ingest.files.reading import FileTables, read_file

__all__ = ["FileTables", "read_file"]
