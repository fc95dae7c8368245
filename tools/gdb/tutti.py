"""The gdb command `tutti-status`, for a process or a core file.

    gdb -batch -x PREFIX/share/tutti/tutti.py -ex tutti-status -p PID

It only reads memory, and needs no symbols. diagnostics/status/snapshot_page.h gives the layout.
"""

import re
import sys

import gdb  # type: ignore  # It exists only inside gdb.

FORMAT_VERSION = "1"
OFFSET_BYTES = 4
MAPPING = re.compile(r"^\s*(0x\w+)\s+(0x\w+)\s.*/memfd:tutti-snapshot-(\d+)", re.MULTILINE)


def read_snapshot(start: int, end: int) -> str:
    """The current text in the mapping between these addresses."""
    page = bytes(gdb.selected_inferior().read_memory(start, end - start))
    offset = int.from_bytes(page[:OFFSET_BYTES], sys.byteorder)
    return page[offset:].partition(b"\0")[0].decode(errors="replace")


class Status(gdb.Command):  # type: ignore
    """Show what this rank of a Tutti job was waiting for, up to a second before it stopped."""

    def __init__(self) -> None:
        super().__init__("tutti-status", gdb.COMMAND_STATUS)

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        if gdb.selected_inferior().pid == 0:
            raise gdb.GdbError("tutti-status needs a process or a core file")
        mappings = MAPPING.findall(gdb.execute("info proc mappings", to_string=True))
        if not mappings:
            raise gdb.GdbError("Tutti is not running in this process")
        for start, end, version in mappings:
            if version != FORMAT_VERSION:
                raise gdb.GdbError("use the tutti.py that came with this process's Tutti")
            gdb.write(read_snapshot(int(start, 16), int(end, 16)))


Status()
