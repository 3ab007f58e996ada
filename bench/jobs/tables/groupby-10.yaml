# db-benchmark groupby query 10.
version: 1
key: [id1, id2, id3, id4, id5, id6]
aggregate:
  v3: sum(v3)
  row_count: count()
output: {format: csv}
