"""Workloads as Spark DataFrames: spark_jobs.py JOB INPUT OUTPUT."""

import sys
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f


def table(spark: SparkSession, path: str, columns: int) -> DataFrame:
    """Read declared text columns c0, c1..., with quoting off."""
    schema = ", ".join(f"c{i} string" for i in range(columns))
    return spark.read.csv(path, schema=schema, sep="\t", quote="")


def wordcount(spark: SparkSession, path: str) -> DataFrame:
    words = spark.read.text(path).select(f.explode(f.split("value", " ")).alias("w"))
    return words.groupBy("w").count().sort("w")


def clickstream(spark: SparkSession, path: str) -> DataFrame:
    return table(spark, path, 5).select("c4", "c1", "c2", "c3").sort("c4")


def decades(spark: SparkSession, path: str) -> DataFrame:
    return spark.read.text(path).sort(f.substring_index("value", ",", 1).cast("int"))


def weblog(spark: SparkSession, path: str) -> DataFrame:
    keys = table(spark, path, 16).selectExpr("c0", "int(c5) c5", "int(c4) c4")
    return keys.groupBy("c0", "c5", "c4").count().sort("c0", "c5", "c4")


def pagerank(spark: SparkSession, path: str) -> DataFrame:
    edges = spark.read.csv(path, schema="source long, target long", sep="\t")
    edges = edges.repartition("source").cache()
    ends = edges.selectExpr("source node", "1 degree")
    ends = ends.union(edges.selectExpr("target", "0"))
    nodes = ends.groupBy("node").agg(f.sum("degree").alias("degree")).cache()
    node_count = nodes.count()
    ranks = nodes.selectExpr("*", f"1D / {node_count} rank", "1D change")
    while True:
        unlinked_rank, change = ranks.selectExpr(
            "sum(if(degree = 0, rank, 0))", "sum(change)"
        ).collect()[0]
        if change < 1e-6:
            return ranks.select("node", "rank")
        shares = ranks.filter("degree > 0").selectExpr(
            "node source", "rank / degree share"
        )
        received = (
            edges.join(shares, "source")
            .groupBy(f.col("target").alias("node"))
            .agg(f.sum("share").alias("total"))
        )
        base = (0.15 + 0.85 * unlinked_rank) / node_count
        rank = 0.85 * f.coalesce("total", f.lit(0.0)) + base
        ranks = (
            ranks.join(received, "node", "left")
            .select(
                "node",
                "degree",
                rank.alias("rank"),
                f.abs(rank - f.col("rank")).alias("change"),
            )
            .localCheckpoint(eager=False)
        )


def groupby_3(spark: SparkSession, directory: str) -> DataFrame:
    schema = (
        "id1 string, id2 string, id3 string, id4 int, id5 int, id6 int, "
        "v1 int, v2 int, v3 double"
    )
    rows = spark.read.csv(f"{directory}/groupby.csv", schema=schema, header=True)
    return rows.groupBy("id3").agg(f.sum("v1"), f.mean("v3"))


def tpch_3(spark: SparkSession, directory: str) -> DataFrame:
    def read_table(name: str) -> DataFrame:
        # Text columns save the pass that would infer types.
        return spark.read.csv(f"{directory}/{name}.csv", header=True)

    customers = read_table("customer").filter("c_mktsegment = 'BUILDING'")
    orders = read_table("orders").filter("o_orderdate < '1995-03-15'")
    items = read_table("lineitem").filter("l_shipdate > '1995-03-15'")
    revenue = f.expr("sum(double(l_extendedprice) * (1 - double(l_discount)))")
    return (
        orders.join(f.broadcast(customers), f.expr("o_custkey = c_custkey"))
        .join(items, f.expr("l_orderkey = o_orderkey"))
        .groupBy("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue.alias("revenue"))
        .select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
        .sort(f.desc("revenue"), "o_orderdate")
        .limit(10)
    )


Job = Callable[[SparkSession, str], DataFrame]

TEXT_JOBS: dict[str, Job] = {
    "wordcount": wordcount,
    "clickstream": clickstream,
    "decades": decades,
    "weblog": weblog,
    "sort": lambda spark, path: spark.read.text(path).sort("value"),
    "pagerank": pagerank,
}
# These read their tables from the directory INPUT, and write CSV.
TABLE_JOBS: dict[str, Job] = {"groupby-3": groupby_3, "tpch-3": tpch_3}


def main(job: str, source: str, output: str) -> None:
    spark = SparkSession.Builder().getOrCreate()
    if job in TABLE_JOBS:
        TABLE_JOBS[job](spark, source).write.csv(output, header=True)
    else:
        rows = TEXT_JOBS[job](spark, source)
        rows.select(f.concat_ws("\t", *rows.columns)).write.text(output)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
