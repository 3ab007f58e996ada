# TPC-H query 3. Inputs: lineitem, orders, customer.
version: 1
input:
  columns: {l_extendedprice: decimal, l_discount: decimal, l_shipdate: date}
stages:
  - steps:
      - filter: l_shipdate > date("1995-03-15")
      - join:
          key: {l_orderkey: o_orderkey}
          input:
            columns: {o_orderdate: date}
          steps:
            - filter: o_orderdate < date("1995-03-15")
            - join:
                key: {o_custkey: c_custkey}
                steps:
                  - filter: c_mktsegment == "BUILDING"
    key: [l_orderkey, o_orderdate, o_shippriority]
    aggregate:
      revenue: sum(l_extendedprice * (1 - l_discount))
    then:
      - select: [l_orderkey, revenue, o_orderdate, o_shippriority]
  - order: [revenue desc, o_orderdate]
    limit: 10
output: {format: csv}
