# TPC-H query 12. Inputs: orders, lineitem.
version: 1
steps:
  - join:
      key: {o_orderkey: l_orderkey}
      input:
        columns: {l_shipdate: date, l_commitdate: date, l_receiptdate: date}
      steps:
        - filter: l_shipmode in ["MAIL", "SHIP"] and l_commitdate < l_receiptdate and l_shipdate < l_commitdate
        - filter: l_receiptdate >= date("1994-01-01") and l_receiptdate < date("1995-01-01")
  - set:
      is_high: o_orderpriority in ["1-URGENT", "2-HIGH"]
key: [l_shipmode]
aggregate:
  high_line_count: 'sum(is_high ? 1 : 0)'
  low_line_count: 'sum(is_high ? 0 : 1)'
output: {format: csv}
