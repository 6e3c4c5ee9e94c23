"""Reads and writes CSV, TSV, xlsx and JSON Lines files a row at a time, and fills prompts from their rows."""

from app.tables.read import read_table
from app.tables.table import Row, Table, TableError, text_of
from app.tables.template import Template

__all__ = ["Row", "Table", "TableError", "Template", "read_table", "text_of"]
