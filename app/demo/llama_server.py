"""A program that serves one GGUF file with llama.cpp, and lives only while its standard input is open.

Usage: llama_server.py FILE NAME THREADS. It writes one line, its URL, when the model has loaded.
"""

import os
import signal
import sys

import xllamacpp  # type: ignore[import-untyped]

# Half of what the models were trained for, which keeps the largest one's cache to 0.8 GB.
CONTEXT = 4096
# For a request with no cap of its own: models this small can repeat themselves until the context is full.
DEFAULT_TOKEN_CAP = 512
_LOG_ERRORS_ONLY = 1


def main(path: str, name: str, threads: str) -> None:
    # Ctrl-C reaches every process of the terminal, and the gateway still has turns to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # llama.cpp logs to both outputs, so the URL gets the original one to itself.
    to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    params = xllamacpp.CommonParams()
    params.model.path, params.model_alias = path, {name}
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.ui, params.cors_origins = False, "localhost"
    params.verbosity = _LOG_ERRORS_ONLY
    params.n_ctx, params.n_predict = CONTEXT, DEFAULT_TOKEN_CAP
    params.cache_ram_mib = 0  # by default each server may keep 8 GB of old prompts
    params.sampling.temp = 0  # so that dissent comes from the models, not from chance
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        sys.exit(1)  # llama.cpp has logged the cause, which a traceback would bury
    print(server.listening_address, file=to_parent, flush=True)

    # The system closes the pipe however the parent ends, even by SIGKILL.
    sys.stdin.read()
    os._exit(0)  # a normal exit would wait for the reply that is being written


if __name__ == "__main__":
    main(*sys.argv[1:])
