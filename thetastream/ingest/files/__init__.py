"""Reading tables from files, however they were saved."""

from thetastream.ingest.files.reading import FileTables

__all__ = ["FileTables"]
