# TPC-H query 18. Inputs: lineitem, orders, customer.
version: 1
input:
  columns: {l_quantity: decimal}
stages:
  - key: [l_orderkey]
    aggregate:
      quantity: sum(l_quantity)
    then:
      - filter: quantity > 300
  - steps:
      - join:
          key: {l_orderkey: o_orderkey}
          input:
            columns: {o_orderdate: date, o_totalprice: decimal}
      - join:
          key: {o_custkey: c_custkey}
      - rename: {o_custkey: c_custkey, l_orderkey: o_orderkey}
      - select: [c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity]
    order: [o_totalprice desc, o_orderdate]
    limit: 100
output: {format: csv}
