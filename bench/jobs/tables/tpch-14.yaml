# TPC-H query 14. Inputs: lineitem, part.
version: 1
input:
  columns: {l_extendedprice: decimal, l_discount: decimal, l_shipdate: date}
steps:
  - filter: l_shipdate >= date("1995-09-01") and l_shipdate < date("1995-10-01")
  - join:
      key: {l_partkey: p_partkey}
  - set:
      revenue: l_extendedprice * (1 - l_discount)
aggregate:
  promo: 'sum(p_type startsWith "PROMO" ? revenue : 0)'
  total: sum(revenue)
then:
  - set: {promo_revenue: 100 * promo / total}
  - select: [promo_revenue]
output: {format: csv}
