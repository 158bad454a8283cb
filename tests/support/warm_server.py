"""The server behind warm.py. Each request on standard input starts one program."""

import gc
import importlib
import json
import os
import resource
import runpy
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import suppress

import psutil

# Nothing here may start a thread, as gRPC does, or register one service's metrics.
SHARED = (
    "cardclash_cli.main",
    "cardclash_engine.games",
    "cardclash_log.codec",
    "cardclash_runtime.service.life_cycle",
    "cardclash_seal.leaves",
    "cardclash_stack.up",
    "confusable_homoglyphs.confusables",
    "connectrpc.server",
    "cryptography.x509",
    "jwt",
    "picows",
    "sqlalchemy.dialects.postgresql.psycopg",
    "uvicorn",
)
SERVICES = {f"cardclash_{name}" for name in ("gateway", "matchmaker", "match", "wallet")}
MAX_REQUEST_BYTES = 2**18


def serve():
    """Returns only in a new process, with the command that it is to run."""
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            request, descriptors, *_ = socket.recv_fds(requests, MAX_REQUEST_BYTES, 4)
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            if not request:
                os._exit(0)
            if not os.fork():
                break
            for descriptor in descriptors:
                os.close(descriptor)
    *streams, reporter = descriptors
    if pid := os.fork():
        report(pid, streams, reporter)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    command, variables, directory, own_session = json.loads(request)
    os.chdir(directory)
    if own_session:
        os.setsid()
    start_afresh(variables)
    return command


def report(pid, streams, reporter):
    """Tell the test the program's process id, and then its exit code."""
    for descriptor in (0, 1, 2, *streams):
        os.close(descriptor)
    with suppress(BrokenPipeError):
        os.write(reporter, b"%d\n" % pid)
        os.write(reporter, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def start_afresh(variables):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    # Popen has given it the default, and Python starts by ignoring it.
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    # Or collecting an old file object would close a new file that has its number.
    gc.freeze()
    gc.enable()
    os.closerange(3, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    os.environ.clear()
    os.environ.update(variables)
    # Made again, since they remember whether their old files could seek.
    sys.stdin = sys.__stdin__ = reopened(sys.stdin, "r")
    sys.stdout = sys.__stdout__ = reopened(sys.stdout, "w")
    sys.stderr = sys.__stderr__ = reopened(sys.stderr, "w")


def reopened(stream, mode):
    return open(stream.fileno(), mode, buffering=1, errors=stream.errors, closefd=False)


def run(command):
    option, program, *arguments = command[2:] if command[1] == "-P" else command[1:]
    sys.argv = [option, *arguments]
    if option == "-c":
        exec(program, {"__name__": "__main__"})
    else:
        runpy.run_module(program, run_name="__main__", alter_sys=True)


class ForkingPopen(subprocess.Popen):
    """For `cardclash up`, which has no threads. A service runs where Popen would call exec."""

    def __init__(self, args, **options):
        if args[-1] in SERVICES:
            prepare = options["preexec_fn"]

            def run_service():
                try:
                    prepare()
                    start_afresh(options["env"])
                    run(args)
                except BaseException:  # noqa: BLE001
                    traceback.print_exc()
                finally:
                    os._exit(1)  # a service never returns

            options["preexec_fn"] = run_service
        super().__init__(args, **options)


if __name__ == "__main__":
    gc.disable()
    for name in SHARED:
        importlib.import_module(name)
    assert psutil.Process().num_threads() == 1, "a fork would lose the other threads"
    command = serve()
    if "up" in command:
        subprocess.Popen = ForkingPopen
    run(command)
