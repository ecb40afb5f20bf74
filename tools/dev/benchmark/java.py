"""The `java` section: what the Java API adds to a call, over the same call from C++."""

from __future__ import annotations

from bootstrap import cache
from dev.benchmark import timing
from dev.benchmark.bazel import Bazel
from dev.benchmark.results import Results
from dev.benchmark.subjects import THREADS, TRACED_MODEL
from dev.benchmark.timing import Contender


def measure(bazel: Bazel, results: Results, rounds: int) -> None:
    """Times one traced selection from both languages, in turns."""
    program, library = f"{TRACED_MODEL}_traced_benchmark", f"{TRACED_MODEL}_java"
    labels = [f"//benchmark:{name}" for name in (program, library, "latency")]
    outputs = bazel.build(labels + timing.model_labels(TRACED_MODEL))
    built, model = outputs / "benchmark", timing.model_folder(outputs, TRACED_MODEL)
    java = bazel.repository("pt_jdk") / "lib/jvm/bin/java"
    options = (
        f"-Djava.library.path={built / library}",
        f"--class-path={built / library}.jar:{built}/latency.jar",
        "Latency",
    )
    contenders = {}
    for threads in THREADS:
        contenders[f"cxx/{threads}"] = Contender(built / program, model, threads)
        contenders[f"java/{threads}"] = Contender(java, model, threads, first_arguments=options)
    cache.say(f"Timing {TRACED_MODEL} from Java and from C++")
    results.replace("java", timing.compare(contenders, rounds))
