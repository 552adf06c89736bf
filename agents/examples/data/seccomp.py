"""A system-call filter for what namespaces and resource limits leave open."""

import errno
import struct

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
REFUSED = {  # Each call's number on those two.
    # Memory that no process's limit counts.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "io_uring_setup": (425, 425),
    # The worker's keyring, which a child inherits.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
}
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER_OFFSET, ARCHITECTURE_OFFSET, X32_NUMBERS = 0, 4, 0x40000000
ALLOW, FAIL = 0x7FFF0000, 0x00050000 | errno.EPERM


def program(machine: str) -> bytes:
    """Classic BPF. An instruction is (operation, how many to skip if true, how many if false, operand)."""
    column, fail = list(ARCHITECTURES).index(machine), (RETURN, 0, 0, FAIL)
    steps = [(LOAD, 0, 0, ARCHITECTURE_OFFSET), (IF_EQUAL, 1, 0, ARCHITECTURES[machine]), fail]
    steps += [(LOAD, 0, 0, NUMBER_OFFSET), (IF_AT_LEAST, 0, 1, X32_NUMBERS), fail]
    for numbers in REFUSED.values():
        steps += [(IF_EQUAL, 0, 1, numbers[column]), fail]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (RETURN, 0, 0, ALLOW)])
