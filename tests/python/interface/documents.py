"""The fields of the JSON that the programs print and write."""

import json
import os
import subprocess

import class2d_samples

from interface import line

KERNEL = "k.cl set --range=64 --arg=out:y.npy:int32:64"
FILES = {
    "k.cl": "kernel void set(global int* out) { out[get_global_id(0)] = 1; }",
    "bad.cl": "kernel void bad() { nothing; }",
    "space.csv": "a,time_ms\n1,2\n2,1\n",
    "trace.csv": "lower,upper,size\n0,2,100\n1,3,200\n",
    "rows.csv": "x,kind,y\n"
    + "".join(f"{n},{'ab'[n % 2]},{'no' if n < 9 else 'yes'}\n" for n in range(20)),
}
# By the name under which each is recorded. The benchmarks that are not here print what `bench
# stream` does, through the same function.
COMMANDS = {
    "stoker devices": "stoker devices",
    "stoker devices --placement": "stoker devices --placement",
    "stoker run": f"stoker run {KERNEL}",
    "stoker tune": f"stoker tune {KERNEL} --param=X=1,2",
    "stoker tune --replay": "stoker tune --replay=space.csv",
    "stoker tuning list": "stoker tuning list",
    "stoker build": "stoker build k.cl bad.cl",
    "stoker check": "stoker check k.cl bad.cl --target=cuda",
    "stoker report": "stoker report timeline.json",
    "stoker cache info": "stoker cache info",
    "stoker cache prune": "stoker cache prune",
    "stoker cache clear": "stoker cache clear",
    "stoker bench stream": "stoker bench stream --size=1MiB",
    "stoker bench pool --replay": "stoker bench pool --replay=trace.csv",
    "stoker bench cache": "stoker bench cache",
    "stoker-boost train": "stoker-boost train rows.csv --target=y --valid=rows.csv --rounds=2"
    " --model=model.json",
    "stoker-class2d select": "stoker-class2d select run_it001_optimiser.star --classes=1"
    " --o=kept.star",
}
TYPES = {
    dict: "an object",
    list: "an array",
    str: "text",
    bool: "true or false",
    type(None): "null",
}


def fields(value, path=""):
    yield f"{path or '.'} is {TYPES.get(type(value), 'a number')}"
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from fields(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")


def describe(build, folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)
    class2d_samples.write_particles(folder)
    # With CUDA hidden, every machine has a missing back end to report.
    settings = {
        "STOKER_CACHE_DIR": "cache",
        "STOKER_DEVICE": "opencl:cpu",
        "CUDA_VISIBLE_DEVICES": "",
        "STOKER_NVRTC_DIR": str(max(build.glob("packages/nvrtc-*/nvidia/*/lib"))),
    }

    def run(command, *last_words, **more):
        program, *words = command.split()
        done = subprocess.run(
            [build / "bin" / program, *words, *last_words],
            cwd=folder,
            env=os.environ | settings | more,
            capture_output=True,
            check=False,
        )
        assert done.returncode == ("bad.cl" in words), done.stderr
        return done.stdout

    run(COMMANDS["stoker run"], STOKER_TRACE="timeline.json")
    run(COMMANDS["stoker tune"])
    run("stoker tuning export export.json")
    run("stoker-class2d --i a.star --o run --K 2 --iter 1 --random_seed 1")
    run(
        "stoker profile --accelerate --output=profile.json --",
        build / "tests/plain_opencl",
        "commands",
    )
    documents = {name: run(f"{command} --json") for name, command in COMMANDS.items()}
    documents["stoker report of a profile"] = run("stoker report profile.json --json")
    for name in ("timeline.json", "profile.json", "export.json", "model.json"):
        documents[name] = (folder / name).read_bytes()
    return {line(name, it) for name, text in documents.items() for it in fields(json.loads(text))}
