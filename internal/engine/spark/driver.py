"""Riffle's Spark driver, for Spark 3.3 to 4.1 and Python 3.7 or later.

Usage: driver.py SOCKET

It reads requests from the client as lines of JSON: the job, then one for each stage.
Tasks are processes of the job's own program, and Spark sees the data only as the
frames that it shuffles between them.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import os
import re
import select
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from pyspark import RDD, SparkConf, SparkContext, SparkFiles, TaskContext
from pyspark.serializers import NoOpSerializer

# The off-heap memory of an executor's JVM, and the memory of one Python worker.
JVM_MIB = 384
PYTHON_MIB = 128
DEFAULT_HEAP_MIB = 1024
OVERHEAD_KEY = "spark.executor.memoryOverhead"
HEAP_KEY = "spark.executor.memory"
PIPE_BUFFER_SIZE = 1 << 16


# Memory sizing


def parse_mib(size: str, default_unit: str = "m") -> int:
    """Convert a Spark size such as "2g" to MiB."""
    match = re.fullmatch(r"(\d+)([kmgtp]?)(b?)", size.strip().lower())
    if not match:
        raise ValueError(f"{size!r} is not a Spark memory size, such as 512m or 2g")
    unit = match[2] or match[3] or default_unit
    return int(match[1]) << 10 * "bkmgtp".index(unit) >> 20


def get_overhead_mib(slot_count: int, task_mib: int) -> int:
    return JVM_MIB + slot_count * (PYTHON_MIB + task_mib)


def divide_overhead(overhead_mib: int, slot_count: int) -> int:
    """Return the MiB of each task: the inverse of get_overhead_mib."""
    return (overhead_mib - JVM_MIB) // slot_count - PYTHON_MIB


def check_overhead(job: dict[str, Any], overhead_mib: int, slot_count: int) -> None:
    minimum_mib = get_overhead_mib(slot_count, job["minTaskMiB"])
    if overhead_mib < minimum_mib:
        raise RuntimeError(
            f"{OVERHEAD_KEY} is {overhead_mib}m, too small for an executor's "
            f"{slot_count} concurrent tasks; give --conf {OVERHEAD_KEY}={minimum_mib}m "
            "or more, or lower spark.executor.cores"
        )


def read_executor_cores() -> int:
    """Return the --cores argument of the executor JVM, an ancestor of this process."""
    pid = os.getppid()
    with contextlib.suppress(OSError):
        while pid:
            arguments = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
            if b"--executor-id" in arguments and b"--cores" in arguments:
                return int(arguments[arguments.index(b"--cores") + 1])
            pid = int(Path(f"/proc/{pid}/stat").read_text().split(")")[-1].split()[1])
    return os.cpu_count() or 1  # as for the master local[*]


def read_node_mib() -> int:
    """Return the physical memory, or the limit of this container if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in "memory.max", "memory/memory.limit_in_bytes":
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits) >> 20


def get_task_mib(job: dict[str, Any]) -> int:
    """Return the memory of a task on the current executor."""
    executor_cores = job["executorCores"] or read_executor_cores()
    slot_count = max(executor_cores // job["cores"], 1)
    if job["overheadMiB"] is not None:
        check_overhead(job, job["overheadMiB"], slot_count)
        return divide_overhead(job["overheadMiB"], slot_count)
    # Standalone and local masters neither reserve nor limit memory outside the heap,
    # so an executor uses the same fraction of the node's memory as of its cores.
    node_cores = max(len(os.sched_getaffinity(0)), executor_cores)
    overhead_mib = read_node_mib() * executor_cores // node_cores - job["heapMiB"]
    task_mib = min(divide_overhead(overhead_mib, slot_count), job["taskMiB"])
    return int(max(task_mib, job["minTaskMiB"]))


def configure_memory(conf: SparkConf, job: dict[str, Any], limit_mib: int) -> None:
    """Size executors in conf, and add the parameters of get_task_mib to job.

    limit_mib is the size of YARN's largest container, or 0 if it is unknown.
    """
    if job["cores"]:
        conf.set("spark.task.cpus", str(job["cores"]))
    job["cores"] = int(conf.get("spark.task.cpus", "1"))
    master = conf.get("spark.master", "")
    uses_containers = master.startswith(("yarn", "k8s"))
    if uses_containers or job["cores"] > 1:
        conf.setIfMissing("spark.executor.cores", str(job["cores"]))
    # 0 means all the cores of a worker, which only its executor knows.
    job["executorCores"] = int(conf.get("spark.executor.cores", "0"))
    local_master = re.fullmatch(r"local(?:\[(?:(\d+)|\*).*)?", master)
    if local_master:
        job["executorCores"] = int(local_master[1] or master == "local")
    slot_count = max(job["executorCores"] // job["cores"], 1)
    job["heapMiB"] = parse_mib(conf.get(HEAP_KEY, f"{DEFAULT_HEAP_MIB}m"))
    job["overheadMiB"] = None
    if conf.contains(OVERHEAD_KEY):
        job["overheadMiB"] = parse_mib(conf.get(OVERHEAD_KEY, ""))
        check_overhead(job, job["overheadMiB"], slot_count)
    elif uses_containers:
        job["overheadMiB"] = get_overhead_mib(slot_count, job["taskMiB"])
    if limit_mib:
        fit_container(conf, job, slot_count, limit_mib)
    if uses_containers:
        conf.set(OVERHEAD_KEY, f"{job['overheadMiB']}m")
    # This limits address space, of which a Go program reserves far more than it uses.
    if conf.contains("spark.executor.pyspark.memory"):
        conf.set("spark.executor.pyspark.memory", "0")


def fit_container(
    conf: SparkConf, job: dict[str, Any], slot_count: int, limit_mib: int
) -> None:
    """Shrink the heap and then the overhead to limit_mib, unless --conf sets them."""
    available_mib = limit_mib
    if conf.get("spark.memory.offHeap.enabled", "").lower() == "true":
        available_mib -= parse_mib(conf.get("spark.memory.offHeap.size", "0"), "b")
    if HEAP_KEY not in job["userKeys"]:  # the heap holds only shuffle buffers
        heap_mib = max(available_mib - job["overheadMiB"], DEFAULT_HEAP_MIB)
        job["heapMiB"] = min(job["heapMiB"], heap_mib)
        conf.set(HEAP_KEY, f"{job['heapMiB']}m")
    minimum_mib = job["overheadMiB"]
    if OVERHEAD_KEY not in job["userKeys"]:
        minimum_mib = get_overhead_mib(slot_count, job["minTaskMiB"])
    job["overheadMiB"] = min(job["overheadMiB"], available_mib - job["heapMiB"])
    if job["overheadMiB"] < minimum_mib:
        raise RuntimeError(
            f"an executor with {slot_count} concurrent tasks needs {HEAP_KEY}="
            f"{job['heapMiB']}m and {OVERHEAD_KEY}={minimum_mib}m, but YARN's largest "
            f"container has {limit_mib} MiB (yarn.scheduler.maximum-allocation-mb, or "
            "the largest node); lower those or spark.executor.cores with --conf"
        )


# Tasks, which run in the executors' Python workers


@contextlib.contextmanager
def create_task_directory(job: dict[str, Any]) -> Iterator[str]:
    """Create a private directory with the files that the launcher needs."""
    # After each task PySpark runs a full garbage collection, and before the next it
    # rereads the index of a zip file for each cached importer: 100 ms in all.
    gc.freeze()
    sys.path_importer_cache.clear()

    context = TaskContext.get()
    assert context is not None
    disks = os.environ.get("SPARK_LOCAL_DIRS", tempfile.gettempdir()).split(",")
    disk = disks[context.taskAttemptId() % len(disks)]
    with tempfile.TemporaryDirectory(dir=disk) as directory:
        for name in job["program"], job["bundleDirectory"]:
            os.symlink(os.path.abspath(SparkFiles.get(name)), Path(directory, name))
        Path(directory, job["spec"]).write_bytes(job["specData"])
        yield directory


@contextlib.contextmanager
def start_program(
    job: dict[str, Any], phase: str, index: int
) -> Iterator[subprocess.Popen[bytes]]:
    """Run the job's program as task index of phase, and check its exit status."""
    arguments = [job["stage"], phase, index, get_task_mib(job), job["cores"]]
    with create_task_directory(job) as directory, subprocess.Popen(
        ["/bin/sh", job["launcher"], *map(str, arguments)],
        cwd=directory,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        yield process
    if process.returncode != 0:
        raise RuntimeError(f"Riffle's task failed with code {process.returncode}")


def read_frames(job: dict[str, Any], index: int) -> Iterator[tuple[int, bytes]]:
    """Run a map, and yield the reduce index and the bytes of each frame."""
    header_format = struct.Struct(">12xi4xi")
    with start_program(job, "map", index) as process:
        assert process.stdout is not None
        descriptor = process.stdout.fileno()
        with open(descriptor, "rb", PIPE_BUFFER_SIZE, closefd=False) as pipe:
            while True:
                header = pipe.read(header_format.size)
                if len(header) < header_format.size:
                    break
                reduce_index, size = header_format.unpack(header)
                yield reduce_index, header + pipe.read(size)


def run_map(job: dict[str, Any], index: int, rows: Iterable[bytes]) -> Iterator[bytes]:
    """Yield keys and values alternately, as Spark's PairwiseRDD reads them."""
    list(rows)  # Spark reuses a Python worker only if it has read all its input
    for reduce_index, frame in read_frames(job, index):
        yield struct.pack(">q", reduce_index)
        yield frame


def run_reduce(job: dict[str, Any], index: int, frames: Iterable[bytes]) -> list[bytes]:
    with start_program(job, "reduce", index) as process:
        assert process.stdin is not None
        # If the program stops reading, its exit status gives the cause.
        with contextlib.suppress(BrokenPipeError), open(
            process.stdin.fileno(), "wb", closefd=False
        ) as pipe:
            pipe.writelines(frames)
        process.stdin.close()
        process.wait()  # closing its stdout would cancel it
    return []


def run_map_and_reduce(
    job: dict[str, Any], _: int, rows: Iterable[bytes]
) -> list[bytes]:
    """Run a stage's only map and then its only reduce, without Spark's shuffle."""
    list(rows)  # as in run_map
    with create_task_directory(job) as path, tempfile.TemporaryFile(dir=path) as file:
        file.writelines(frame for _, frame in read_frames(job, 0))
        file.seek(0)
        return run_reduce(job, 0, iter(lambda: file.read(PIPE_BUFFER_SIZE), b""))


# The driver


class StageRunner:
    """Runs stages as RDDs of byte arrays, so that no frame is pickled.

    The JVM's API is used where PySpark has none: for preferred locations, and for a
    shuffle that does not buffer records in Python.
    """

    def __init__(self, context: SparkContext) -> None:
        self.context: Any = context
        jvm: Any = context._jvm
        # Each lookup of a class costs several calls to the JVM.
        self.to_sequence = jvm.org.apache.spark.api.python.PythonUtils.toSeq
        self.pairwise_rdd_class = jvm.org.apache.spark.api.python.PairwiseRDD
        self.partitioner_class = jvm.org.apache.spark.HashPartitioner
        self.tuple_class = jvm.scala.Tuple2
        self.class_tag = self.context._jsc.emptyRDD().classTag()
        self.create_source = functools.lru_cache(4)(self.create_uncached_source)

    def create_uncached_source(self, map_hosts: tuple[tuple[str, ...], ...]) -> Any:
        """Return a JavaRDD with a partition for each map, which prefers its hosts."""
        elements = {
            hosts: self.tuple_class(b"", self.to_sequence(list(hosts)))
            for hosts in set(map_hosts)
        }
        sequence = self.to_sequence([elements[hosts] for hosts in map_hosts])
        return self.context._jsc.sc().makeRDD(sequence, self.class_tag).toJavaRDD()

    def map_partitions(
        self, java_rdd: Any, function: Callable[..., Any], job: dict[str, Any]
    ) -> Any:
        source: Any = RDD(java_rdd, self.context, NoOpSerializer())
        result = source.mapPartitionsWithIndex(functools.partial(function, job))
        result._bypass_serializer = True
        return result._jrdd

    def run_stage(self, job: dict[str, Any], request: dict[str, Any]) -> None:
        # The spec is sent within the tasks, since Spark leaves its files on the nodes.
        spec_data = Path(job["directory"], job["spec"]).read_bytes()
        job = dict(job, stage=request["stage"], specData=spec_data)
        self.context.setJobGroup(str(job["stage"]), f"stage {job['stage'] + 1}")
        map_hosts = tuple(tuple(hosts or ()) for hosts in request["mapHosts"])
        source, reduce_count = self.create_source(map_hosts), request["reduceCount"]
        if reduce_count == 0:
            result = self.map_partitions(source, run_map, job)
        elif reduce_count == len(map_hosts) == 1:
            result = self.map_partitions(source, run_map_and_reduce, job)
        else:
            mapped = self.map_partitions(source, run_map, job)
            pairs = self.pairwise_rdd_class(mapped.rdd()).asJavaPairRDD()
            frames = pairs.partitionBy(self.partitioner_class(reduce_count)).values()
            result = self.map_partitions(frames, run_reduce, job)
        result.count()


def get_progress(context: SparkContext, stage: int) -> dict[str, Any]:
    tracker = context.statusTracker()
    progress: dict[str, Any] = {}
    for job_id in tracker.getJobIdsForGroup(str(stage)):
        job_info = tracker.getJobInfo(job_id)
        stage_ids = sorted(job_info.stageIds) if job_info else []
        for phase, stage_id in zip(("map", "reduce"), stage_ids):
            info = tracker.getStageInfo(stage_id)
            if info:
                fraction = min(info.numCompletedTasks / max(info.numTasks, 1), 1)
                progress = {"phase": phase, "fraction": fraction}
                if fraction < 1:
                    break
    return progress


def create_conf(job: dict[str, Any], limit_mib: int) -> SparkConf:
    conf = SparkConf()
    configure_memory(conf, job, limit_mib)
    # Otherwise reduces wait for the hosts of a stage's few maps while others are idle.
    conf.setIfMissing("spark.shuffle.reduceLocality.enabled", "false")
    conf.setIfMissing("spark.yarn.report.interval", "200ms")
    # An executor's JVM only copies bytes, unless it has to encrypt them.
    encryption_key = r"spark\.(.*[Ee]ncryption|network\.crypto|ssl.*)(\.enabled)?"
    if not any(
        re.fullmatch(encryption_key, key) and value.lower() == "true"
        for key, value in conf.getAll()
    ):
        options = conf.get("spark.executor.extraJavaOptions", "")
        conf.set("spark.executor.extraJavaOptions", f"{job['javaOptions']} {options}")
    return conf


def start_context(job: dict[str, Any], send: Callable[..., None]) -> SparkContext:
    """Start the application, with smaller executors if YARN rejects their size."""
    # Without a gateway, a SparkConf does not have spark-submit's properties.
    SparkContext._ensure_initialized()
    try:
        return SparkContext(conf=create_conf(job, 0))
    except Exception as error:
        # Only the ResourceManager knows the limit, and Spark quotes it.
        pattern = r"(?s)Required executor memory.*?max threshold \((\d+) MB\)"
        match = re.search(pattern, str(error))
        if not match:
            raise
    conf = create_conf(job, int(match[1]))
    send(
        warning=f"YARN's largest container has {match[1]} MiB, so executors have "
        f"{HEAP_KEY}={job['heapMiB']}m and {OVERHEAD_KEY}={job['overheadMiB']}m, "
        f"of which each task has {get_task_mib(job)} MiB"
    )
    return SparkContext(conf=conf)


def summarize_error(error: Exception) -> str:
    """Return the first line and the cause from a Java and Python stack trace."""
    lines = [line for line in str(error).splitlines() if line[:1].strip()]
    causes = [line for line in lines if re.search("Job aborted|RuntimeError: ", line)]
    return "\n".join(line.lstrip(": ") for line in (causes or lines)[:2])


def serve_client(client: socket.socket) -> None:
    def send(**message: object) -> None:
        client.sendall(json.dumps(message).encode() + b"\n")

    requests = map(json.loads, client.makefile("rb"))
    job = next(requests)
    context: Any = None
    try:
        context = start_context(job, send)
        send(application=context.applicationId, url=context.uiWebUrl)
        context.addFile(job["programURL"])
        context.addArchive(job["bundleURL"])
        runner, pool = StageRunner(context), ThreadPoolExecutor(1)
        for request in requests:
            future = pool.submit(runner.run_stage, job, request)
            while not wait([future], timeout=0.25).done:
                if select.select([client], [], [], 0)[0]:
                    return  # the client has closed the connection
                send(**get_progress(context, request["stage"]))
            future.result()
            send(done=True)
    except Exception as error:  # noqa: BLE001 (the client reports every failure)
        send(error=summarize_error(error) or repr(error))
    finally:
        if context:
            # SparkContext.stop would also wait 1.5 s for an unused accumulator server.
            context._jsc.stop()


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        serve_client(connection)
