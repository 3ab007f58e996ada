package main

import (
	"fmt"
	"strings"
)

// A query is a table workload apart from its input files. Riffle runs jobs/tables/NAME.yaml.
type query struct {
	name string
	// tables are the job's inputs, in order. sql refers to each as {table}.
	tables []string
	sql    string
	// peerSQL replaces sql for a peer that has a faster form, or needs another.
	peerSQL map[string]string
	// polarsFrame, if set, is a LazyFrame expression that replaces sql for Polars.
	polarsFrame string
	result      resultShape
}

// withJoinOrder sets the FROM clause, which is $FROM in sql. DataFusion builds its hash
// table on the left input and ClickHouse on the right, unless statistics say otherwise.
func (q query) withJoinOrder(largestFirst, smallestFirst string) query {
	q.peerSQL = map[string]string{"datafusion": strings.Replace(q.sql, "$FROM", smallestFirst, 1)}
	q.sql = strings.Replace(q.sql, "$FROM", largestFirst, 1)
	return q
}

// newGroupByQuery selects keys and aggregates. columnKinds is as in resultShape.
func newGroupByQuery(number int, keys, aggregates, columnKinds string) query {
	return query{name: fmt.Sprint("groupby-", number), tables: []string{"x"}, result: resultShape{columnKinds: columnKinds},
		sql: "SELECT " + keys + ", " + aggregates + " FROM {x} GROUP BY " + keys}
}

var groupByQueries = []query{
	newGroupByQuery(1, "id1", "sum(v1) AS v1", "ee"),
	newGroupByQuery(2, "id1, id2", "sum(v1) AS v1", "eee"),
	newGroupByQuery(3, "id3", "sum(v1) AS v1, avg(v3) AS v3", "eef"),
	newGroupByQuery(4, "id4", "avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3", "efff"),
	newGroupByQuery(5, "id6", "sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3", "eeef"),
	{
		name: "groupby-6", tables: []string{"x"}, result: resultShape{columnKinds: "eeff"},
		sql: "SELECT id4, id5, median(v3) AS median_v3, stddev(v3) AS sd_v3 FROM {x} GROUP BY id4, id5",
		// ClickHouse's median samples its input.
		peerSQL: map[string]string{"clickhouse": "SELECT id4, id5, quantileExactInclusive(0.5)(v3), stddevSamp(v3) FROM {x} GROUP BY id4, id5"},
	},
	newGroupByQuery(7, "id3", "max(v1) - min(v2) AS range_v1_v2", "ee"),
	{
		name: "groupby-8", tables: []string{"x"}, result: resultShape{columnKinds: "ef"},
		sql: "SELECT id6, v3 FROM (SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS position " +
			"FROM {x} WHERE v3 IS NOT NULL) AS ranked WHERE position <= 2",
		peerSQL: map[string]string{
			"duckdb":     "SELECT id6, unnest(max(v3, 2)) AS v3 FROM {x} WHERE v3 IS NOT NULL GROUP BY id6",
			"clickhouse": "SELECT id6, -arrayJoin(groupArraySorted(2)(-assumeNotNull(v3))) FROM {x} WHERE v3 IS NOT NULL GROUP BY id6",
		},
		polarsFrame: "x.drop_nulls('v3').group_by('id6').agg(pl.col('v3').top_k(2)).explode('v3')",
	},
	newGroupByQuery(9, "id2, id4", "pow(corr(v1, v2), 2) AS r2", "eef"),
	newGroupByQuery(10, "id1, id2, id3, id4, id5, id6", "sum(v3) AS v3, count(*) AS row_count", "eeeeeefe"),
}

// newJoinQuery selects all columns of x, then rightColumns and v2 of the table right.
func newJoinQuery(number int, right, key string, isOuter bool, rightColumns ...string) query {
	columns := "x.id1 AS id1, x.id2 AS id2, x.id3 AS id3, x.id4 AS id4, x.id5 AS id5, x.id6 AS id6, v1"
	for _, column := range rightColumns {
		columns += fmt.Sprintf(", %[1]s.%[2]s AS %[1]s_%[2]s", right, column)
	}
	join, mirroredJoin := "JOIN", "JOIN"
	if isOuter {
		join, mirroredJoin = "LEFT JOIN", "RIGHT JOIN"
	}
	condition := fmt.Sprintf(" ON x.%[1]s = %[2]s.%[1]s", key, right)
	return query{
		name: fmt.Sprint("join-", number), tables: []string{"x", right}, sql: "SELECT " + columns + ", v2 FROM $FROM",
		result: resultShape{columnKinds: "eeeeeef" + strings.Repeat("e", len(rightColumns)) + "f"},
	}.withJoinOrder("{x} "+join+" {"+right+"}"+condition, "{"+right+"} "+mirroredJoin+" {x}"+condition)
}

var joinQueries = []query{
	newJoinQuery(1, "small", "id1", false, "id4"),
	newJoinQuery(2, "medium", "id2", false, "id1", "id4", "id5"),
	newJoinQuery(3, "medium", "id2", true, "id1", "id4", "id5"),
	newJoinQuery(4, "medium", "id5", false, "id1", "id2", "id4"),
	newJoinQuery(5, "big", "id3", false, "id1", "id2", "id4", "id5", "id6"),
}

// tpchQueries have the specification's validation parameters.
var tpchQueries = []query{
	{
		name: "tpch-1", tables: []string{"lineitem"}, result: resultShape{"eefffffffe", true},
		sql: `SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price,
			sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
			avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS count_order
			FROM {lineitem} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus`,
	},
	query{
		name: "tpch-3", tables: []string{"lineitem", "orders", "customer"}, result: resultShape{"efee", true},
		sql: `SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority FROM $FROM
			WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
			GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, o_orderdate LIMIT 10`,
	}.withJoinOrder(
		"{lineitem} JOIN {orders} ON l_orderkey = o_orderkey JOIN {customer} ON o_custkey = c_custkey",
		"{customer} JOIN {orders} ON c_custkey = o_custkey JOIN {lineitem} ON o_orderkey = l_orderkey"),
	query{
		name: "tpch-5", tables: []string{"lineitem", "orders", "customer", "nation", "region", "supplier"}, result: resultShape{"ef", true},
		sql: `SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue FROM $FROM
			WHERE r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
			GROUP BY n_name ORDER BY revenue DESC`,
	}.withJoinOrder(
		`{lineitem} JOIN {orders} ON l_orderkey = o_orderkey JOIN {customer} ON o_custkey = c_custkey
			JOIN {supplier} ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
			JOIN {nation} ON s_nationkey = n_nationkey JOIN {region} ON n_regionkey = r_regionkey`,
		`{region} JOIN {nation} ON r_regionkey = n_regionkey JOIN {customer} ON n_nationkey = c_nationkey
			JOIN {orders} ON c_custkey = o_custkey JOIN {lineitem} ON o_orderkey = l_orderkey
			JOIN {supplier} ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey`),
	{
		name: "tpch-6", tables: []string{"lineitem"}, result: resultShape{"f", true},
		sql: `SELECT sum(l_extendedprice * l_discount) AS revenue FROM {lineitem}
			WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`,
	},
	query{
		name: "tpch-10", tables: []string{"lineitem", "orders", "customer", "nation"}, result: resultShape{"eeffeeee", true},
		sql: `SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue, c_acctbal, n_name, c_address, c_phone, c_comment
			FROM $FROM WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
			GROUP BY c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment ORDER BY revenue DESC LIMIT 20`,
	}.withJoinOrder(
		"{lineitem} JOIN {orders} ON l_orderkey = o_orderkey JOIN {customer} ON o_custkey = c_custkey JOIN {nation} ON c_nationkey = n_nationkey",
		"{nation} JOIN {customer} ON n_nationkey = c_nationkey JOIN {orders} ON c_custkey = o_custkey JOIN {lineitem} ON o_orderkey = l_orderkey"),
	query{
		name: "tpch-12", tables: []string{"orders", "lineitem"}, result: resultShape{"eee", true},
		sql: `SELECT l_shipmode, sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END) AS high_line_count,
			sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1 END) AS low_line_count FROM $FROM
			WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
			AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01' GROUP BY l_shipmode ORDER BY l_shipmode`,
	}.withJoinOrder("{orders} JOIN {lineitem} ON o_orderkey = l_orderkey", "{lineitem} JOIN {orders} ON l_orderkey = o_orderkey"),
	query{
		name: "tpch-14", tables: []string{"lineitem", "part"}, result: resultShape{"f", true},
		sql: `SELECT 100 * CAST(sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount) ELSE 0 END) AS DOUBLE)
			/ CAST(sum(l_extendedprice * (1 - l_discount)) AS DOUBLE) AS promo_revenue
			FROM $FROM WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'`,
	}.withJoinOrder("{part} JOIN {lineitem} ON p_partkey = l_partkey", "{lineitem} JOIN {part} ON l_partkey = p_partkey"),
	// Like the job file, this form of query 18 reads lineitem once.
	query{
		name: "tpch-18", tables: []string{"lineitem", "orders", "customer"}, result: resultShape{"eeeeff", true},
		sql: `WITH large AS (SELECT l_orderkey, sum(l_quantity) AS quantity FROM {lineitem} GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
			SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity FROM $FROM ORDER BY o_totalprice DESC, o_orderdate LIMIT 100`,
	}.withJoinOrder(
		"{orders} JOIN large ON o_orderkey = l_orderkey JOIN {customer} ON o_custkey = c_custkey",
		"large JOIN {orders} ON l_orderkey = o_orderkey JOIN {customer} ON o_custkey = c_custkey"),
}
