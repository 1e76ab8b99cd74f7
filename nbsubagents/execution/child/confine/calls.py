"""The seccomp filter: which system calls confined code may make.

It lists what is allowed. Any other call fails as if Linux did not have it, which programs are used
to. That shuts io_uring, System V IPC, the key ring, ptrace, inotify, x86's x32 calls, and whatever
later kernels add.
"""

import contextlib
import errno
import os
import socket
from collections.abc import Callable

import seccompy
from seccompy import Action, ArgCmp, CmpOp, Filter, FilterFlag

from nbsubagents.execution.child.confine.supervisor import HANDLERS

# These affect only the caller and what it has open, only look, or are checked by Landlock.
_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range
    dup dup2 dup3 pipe pipe2 sendfile splice tee copy_file_range flock fsync fdatasync ftruncate
    fallocate fadvise64 readahead sync_file_range memfd_create
    fstat lstat statfs fstatfs readlink readlinkat getdents getdents64 getcwd chdir fchdir umask
    creat mkdir mkdirat rmdir rename renameat renameat2 symlink symlinkat mknod mknodat
    mmap munmap mremap mprotect brk madvise msync mincore mlock mlock2 munlock mlockall munlockall
    mbind get_mempolicy set_mempolicy membarrier pkey_alloc pkey_free pkey_mprotect map_shadow_stack
    fork vfork execve execveat exit exit_group wait4 waitid pidfd_open set_tid_address rseq prctl
    arch_prctl futex futex_waitv set_robust_list restart_syscall setsid setpgid setrlimit
    setuid setgid setreuid setregid setresuid setresgid
    getpid getppid gettid getpgid getpgrp getsid getuid geteuid getgid getegid getresuid getresgid
    getgroups capget getrlimit getrusage getpriority ioprio_get getcpu getrandom uname sysinfo times
    sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_getattr
    sched_get_priority_max sched_get_priority_min sched_rr_get_interval
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    signalfd signalfd4 pause alarm getitimer setitimer nanosleep time gettimeofday
    clock_gettime clock_getres clock_nanosleep timer_create timer_settime timer_gettime
    timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2
    bind listen accept accept4 shutdown getsockname getpeername getsockopt setsockopt
    sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg
"""
_ATTRIBUTES = [
    f"{target}{verb}xattr" for target in ("", "l", "f") for verb in ("get", "list", "set", "remove")
]
_NEW_NAMESPACES = 0x7E020000  # the CLONE_NEW* flags
_GET_NOTIF_SIZES = 3
_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = 0x100, 0x1000
_F_SETOWN, _F_SETOWN_EX = 8, 15
_TERMINAL_IOCTLS, _TIOCSTI = 0x5400, 0x5412
_INT = 0xFFFFFFFF  # Linux ignores the upper half of an int argument, so a rule must too


def make_filter() -> Filter:
    flags = FilterFlag.NEW_LISTENER
    if seccompy.flag_supported(FilterFlag.WAIT_KILLABLE_RECV):
        flags |= FilterFlag.WAIT_KILLABLE_RECV
    calls = Filter(Action.ERRNO | errno.ENOSYS, flags=flags)

    def each(names: list[str], add: Callable[..., None], *error: int, **when: object) -> None:
        for name in names:
            with contextlib.suppress(ValueError):  # arm64 lacks the older calls
                add(seccompy.syscall_nr(name), *error, **when)

    # For each call, the first rule that matches decides.
    each(_ALLOWED.split(), calls.allow)
    each(_ATTRIBUTES, calls.errno, errno.ENOTSUP)
    calls.allow("seccomp", args={0: _GET_NOTIF_SIZES})  # seccompy asks just after loading
    calls.allow("clone", args=[_bits(0, _NEW_NAMESPACES, 0)])

    # A datagram socket could send to any address without connecting, even one of a pair.
    unix_stream = [_bits(0, _INT, socket.AF_UNIX), _bits(1, 0xF, socket.SOCK_STREAM)]
    each(["socket", "socketpair"], calls.allow, args=unix_stream)
    each(["socket", "socketpair"], calls.errno, errno.EACCES)

    # The owner of a file descriptor is sent signals, and it could be the kernel.
    for command in (_F_SETOWN, _F_SETOWN_EX):
        calls.errno("fcntl", errno.EPERM, args=[_bits(1, _INT, command)])
    calls.allow("fcntl")

    # File systems have ioctls that change a file which is open only for reading.
    calls.errno("ioctl", errno.EPERM, args=[_bits(1, _INT, _TIOCSTI)])
    calls.allow("ioctl", args=[_bits(1, 0xFFFFFF00, _TERMINAL_IOCTLS)])
    calls.errno("ioctl", errno.ENOTTY)

    # Before Linux 6.2, Landlock lets a file be emptied by opening it without asking to write.
    for name, index in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            emptying = _bits(index, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
            each([name], calls.errno, errno.EACCES, args=[emptying])

    # A look at an open file, or at a link itself, need not wait for the supervisor.
    for name, index in (("newfstatat", 3), ("faccessat2", 3), ("statx", 2)):
        for flag in (_AT_EMPTY_PATH, _AT_SYMLINK_NOFOLLOW):
            calls.allow(name, args=[_bits(index, flag, flag)])

    # Process 0 is the caller itself.
    calls.allow("setpriority", args={0: os.PRIO_PROCESS, 1: 0})
    each(["prlimit64", "sched_setaffinity"], calls.allow, args={0: 0})
    each(list(HANDLERS), calls.notify)
    return calls


def _bits(argument: int, mask: int, value: int) -> ArgCmp:
    return ArgCmp(argument, CmpOp.MASKED_EQ, value, mask)
