"""Users' files, in and out."""

from evenhand.corpus.columns import joined_columns
from evenhand.corpus.files import replacing
from evenhand.corpus.reading import read_table
from evenhand.corpus.table import Table
from evenhand.corpus.texts import Corpus
from evenhand.corpus.writing import write_csv, write_table

__all__ = ["Corpus", "Table", "joined_columns", "read_table", "replacing", "write_csv", "write_table"]
