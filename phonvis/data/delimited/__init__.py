"""The one reader and the one writer of tables: TSV, CSV and Excel workbooks."""

from phonvis.data.delimited.reading import Layout, Row, read_rows, read_text
from phonvis.data.delimited.writing import check_table_name, write_cells, write_rows

__all__ = ["Layout", "Row", "check_table_name", "read_rows", "read_text", "write_cells", "write_rows"]
