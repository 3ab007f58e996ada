"""Run a query on one peer: run_query.py TIMING_FILE PEER STATEMENT...

Statements are SQL, or Python for Polars and PyArrow. TIMING_FILE receives the
elapsed and CPU seconds from after the peer's import, as JSON. They include
opening the connection. DuckDB runs "REPEAT SQL" until the result of SQL is true.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

Executor = Callable[[list[str]], None]


def import_duckdb() -> Executor:
    import duckdb

    def execute_statements(statements: list[str]) -> None:
        for statement in statements:
            if statement.startswith("REPEAT "):
                body = statement.removeprefix("REPEAT ")
                while duckdb.execute(body).fetchall() != [(True,)]:
                    pass
            else:
                duckdb.execute(statement)

    return execute_statements


def import_datafusion() -> Executor:
    import datafusion

    def execute_statements(statements: list[str]) -> None:
        context = datafusion.SessionContext()
        for statement in statements:
            context.sql(statement).collect()

    return execute_statements


def import_clickhouse() -> Executor:
    import chdb

    def execute_statements(statements: list[str]) -> None:
        chdb.query(";".join(statements))  # type: ignore[no-untyped-call]

    return execute_statements


def create_python_executor(namespace: dict[str, object]) -> Executor:
    return lambda statements: exec("\n".join(statements), namespace)  # noqa: S102


def import_polars() -> Executor:
    import polars

    return create_python_executor({"pl": polars})


def import_pyarrow() -> Executor:
    from pyarrow import csv, parquet  # type: ignore[import-untyped]

    return create_python_executor({"csv": csv, "parquet": parquet})


IMPORTERS: dict[str, Callable[[], Executor]] = {
    "duckdb": import_duckdb,
    "polars": import_polars,
    "datafusion": import_datafusion,
    "clickhouse": import_clickhouse,
    "pyarrow": import_pyarrow,
}


def main(timing_file: str, peer: str, *statements: str) -> None:
    execute_statements = IMPORTERS[peer]()
    start, cpu_start = time.perf_counter(), time.process_time()
    execute_statements(list(statements))
    timing = {
        "seconds": time.perf_counter() - start,
        "cpuSeconds": time.process_time() - cpu_start,
    }
    Path(timing_file).write_text(json.dumps(timing))


if __name__ == "__main__":
    main(*sys.argv[1:])
