"""Users' files, in and out."""

from evenhand.corpus.columns import joined_columns
from evenhand.corpus.files import File, replacing
from evenhand.corpus.formats import Format, convert
from evenhand.corpus.reading import Source, read_table
from evenhand.corpus.table import Table
from evenhand.corpus.texts import Corpus
from evenhand.corpus.writing import write_csv, write_table

__all__ = [
    "Corpus",
    "File",
    "Format",
    "Source",
    "Table",
    "convert",
    "joined_columns",
    "read_table",
    "replacing",
    "write_csv",
    "write_table",
]
