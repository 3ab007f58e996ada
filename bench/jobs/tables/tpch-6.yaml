# TPC-H query 6. Inputs: lineitem.
version: 1
input:
  columns: {l_quantity: decimal, l_extendedprice: decimal, l_discount: decimal, l_shipdate: date}
steps:
  - filter: l_shipdate >= date("1994-01-01") and l_shipdate < date("1995-01-01")
  - filter: l_discount >= 0.05 and l_discount <= 0.07 and l_quantity < 24
aggregate:
  revenue: sum(l_extendedprice * l_discount)
output: {format: csv}
