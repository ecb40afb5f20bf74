"""Runs Java on a JVM that checks JNI calls, and fails on its warnings too."""

import re
import subprocess
import sys

# For steady figures of memory: a heap that is resident from the start and that a collection leaves
# no gaps in, and no second compiler.
STEADY = [
    "-Xms96m",
    "-Xmx96m",
    "-XX:+AlwaysPreTouch",
    "-XX:+UseSerialGC",
    "-XX:MarkSweepDeadRatio=0",
    "-XX:-UseTLAB",
    "-XX:TieredStopAtLevel=1",
]


def run_java(java, library, files, *arguments):
    """Gives the exit code and the output. The files are jars, and data for the `data` property."""
    jars = ":".join(str(file) for file in files if file.suffix == ".jar")
    data = ":".join(str(file) for file in files if file.suffix != ".jar")
    options = [f"-Djava.library.path={library.parent}", f"-Ddata={data}", "-classpath", jars]
    command = [java, "-Xcheck:jni", *STEADY, *options, *arguments]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = result.stdout.decode(errors="replace")
    print(output, flush=True)
    if re.search(r"(WARNING|FATAL ERROR) in native method|WARNING: JNI", output):
        sys.exit("-Xcheck:jni found a fault")
    return result.returncode, output
