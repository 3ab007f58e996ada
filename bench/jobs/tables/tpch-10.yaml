# TPC-H query 10. Inputs: lineitem, orders, customer, nation.
version: 1
input:
  columns: {l_extendedprice: decimal, l_discount: decimal}
stages:
  - steps:
      - filter: l_returnflag == "R"
      - join:
          key: {l_orderkey: o_orderkey}
          input:
            columns: {o_orderdate: date}
          steps:
            - filter: o_orderdate >= date("1993-10-01") and o_orderdate < date("1994-01-01")
      - rename: {o_custkey: c_custkey}
      - join:
          key: {c_custkey: c_custkey}
          steps:
            - join:
                key: {c_nationkey: n_nationkey}
    key: [c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment]
    aggregate:
      revenue: sum(l_extendedprice * (1 - l_discount))
    then:
      - select: [c_custkey, c_name, revenue, c_acctbal, n_name, c_address, c_phone, c_comment]
  - order: [revenue desc]
    limit: 20
output: {format: csv}
