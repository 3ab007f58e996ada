# TPC-H query 1. Inputs: lineitem.
version: 1
input:
  columns: {l_quantity: decimal, l_extendedprice: decimal, l_discount: decimal, l_tax: decimal, l_shipdate: date}
steps:
  - filter: l_shipdate <= date("1998-09-02")
key: [l_returnflag, l_linestatus]
aggregate:
  sum_qty: sum(l_quantity)
  sum_base_price: sum(l_extendedprice)
  sum_disc_price: sum(l_extendedprice * (1 - l_discount))
  sum_charge: sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))
  avg_qty: mean(l_quantity)
  avg_price: mean(l_extendedprice)
  avg_disc: mean(l_discount)
  count_order: count()
output: {format: csv}
