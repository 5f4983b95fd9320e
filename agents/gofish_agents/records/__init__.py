"""Games that replay exactly: one as a record, many in a file, and as arrays to learn from."""

from gofish_agents.records.record import Record
from gofish_agents.records.storage import iter_records, read_records, write_records

__all__ = ["Record", "iter_records", "read_records", "write_records"]
