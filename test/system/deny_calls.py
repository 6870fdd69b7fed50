"""Usage: deny_calls.py CALL,CALL... COMMAND...

Runs a command with those system calls failing with EPERM, as under a container's seccomp profile.
"""

import errno
import os
import sys

import seccomp

if __name__ == "__main__":
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for call in filter(None, sys.argv[1].split(",")):
        rules.add_rule(seccomp.ERRNO(errno.EPERM), call)
    rules.load()
    os.execvp(sys.argv[2], sys.argv[2:])
