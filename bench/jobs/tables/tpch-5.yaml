# TPC-H query 5. Inputs: lineitem, orders, customer, nation, region, supplier.
version: 1
input:
  columns: {l_extendedprice: decimal, l_discount: decimal}
stages:
  - steps:
      - join:
          key: {l_orderkey: o_orderkey}
          input:
            columns: {o_orderdate: date}
          steps:
            - filter: o_orderdate >= date("1994-01-01") and o_orderdate < date("1995-01-01")
            - join:
                key: {o_custkey: c_custkey}
                steps:
                  - join:
                      key: {c_nationkey: n_nationkey}
                      steps:
                        - join:
                            key: {n_regionkey: r_regionkey}
                            steps:
                              - filter: r_name == "ASIA"
      - join:
          key: {l_suppkey: s_suppkey, c_nationkey: s_nationkey}
    key: [n_name]
    aggregate:
      revenue: sum(l_extendedprice * (1 - l_discount))
  - order: [revenue desc]
output: {format: csv}
