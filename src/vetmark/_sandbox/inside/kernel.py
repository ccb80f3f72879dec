"""The Linux calls that Python 3.11 lacks."""

import ctypes
import fcntl
import os
import socket
import struct

NEW_MOUNTS, NEW_USER, NEW_PIDS, NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000

_NO_SUID_OR_DEVICES, _NO_EXEC, _BIND, _RECURSIVE, _PRIVATE = 6, 8, 0x1000, 0x4000, 0x40000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_CWD, _AT_EMPTY_PATH, _TREE_CLONE, _MOVE_FROM_DESCRIPTOR, _ID_MAPPED = -100, 0x1000, 1, 4, 0x100000

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def _syscall(number: int, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    return _checked(_libc.syscall(*words), f"system call {number}")


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    names = map(os.fsencode, (source, target, kind))
    _checked(_libc.mount(*names, ctypes.c_ulong(flags), options.encode()), f"mounting {target}")


def write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())


def unshare(flags: int) -> None:
    user, group = os.geteuid(), os.getegid()
    _checked(_libc.unshare(flags), "creating namespaces")
    if flags & NEW_USER:
        write("/proc/self/setgroups", "deny")
        write("/proc/self/uid_map", f"0 {user} 1")
        write("/proc/self/gid_map", f"0 {group} 1")
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)


def become(user: int) -> None:
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    # A change of user clears PR_SET_DUMPABLE, without which a process cannot write its own id maps.
    _libc.prctl(4, 1, 0, 0, 0)


def mount_memory(target: str, options: str) -> None:
    # No flags: a nested namespace could not drop them, and gVisor remounts without them.
    _mount("tmpfs", target, "tmpfs", 0, options)


def mount_processes() -> None:
    _mount("proc", "/proc", "proc", _NO_SUID_OR_DEVICES | _NO_EXEC)


def bind(descriptor: int, target: str) -> None:
    _mount(f"/proc/self/fd/{descriptor}", target, "", _BIND | _RECURSIVE)


def bind_as_owner(descriptor: int, target: str, user: int) -> None:
    """Binds a folder so that `user` owns what its real owner does. Needs root, Linux 5.12 and a willing file system."""
    owner = os.fstat(descriptor)
    mapping = _user_namespace(f"{owner.st_uid} {user} 1", f"{owner.st_gid} {user} 1")
    tree = _syscall(_OPEN_TREE, descriptor, b"", _TREE_CLONE | _AT_EMPTY_PATH | os.O_CLOEXEC)
    try:
        attributes = struct.pack("4Q", _ID_MAPPED, 0, 0, mapping)
        _syscall(_MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH, attributes, len(attributes))
        _syscall(_MOVE_MOUNT, tree, b"", _AT_CWD, os.fsencode(target), _MOVE_FROM_DESCRIPTOR)
    finally:
        os.close(tree)
        os.close(mapping)


def _user_namespace(users: str, groups: str) -> int:
    ours, theirs = socket.socketpair()
    holder = os.fork()
    if not holder:
        ours.close()
        _libc.unshare(NEW_USER)
        theirs.send(b".")
        theirs.recv(1)
        os._exit(0)
    theirs.close()
    try:
        ours.recv(1)
        write(f"/proc/{holder}/uid_map", users)
        write(f"/proc/{holder}/gid_map", groups)
        return os.open(f"/proc/{holder}/ns/user", os.O_RDONLY)
    finally:
        ours.close()
        os.waitpid(holder, 0)


def loop_every_address_back() -> None:
    """Brings up loopback, the namespace's only interface, and makes every IPv4 address local to it."""
    set_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
    new_route, request_and_create, local_table, boot, host_scope, local_route, interface = 24, 0x401, 255, 3, 254, 2, 4
    route = struct.pack("8BI", socket.AF_INET, 0, 0, 0, local_table, boot, host_scope, local_route, 0)
    route += struct.pack("HHI", 8, interface, socket.if_nametoindex("lo"))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as netlink:
        netlink.send(struct.pack("IHHII", 16 + len(route), new_route, request_and_create, 1, 0) + route)
