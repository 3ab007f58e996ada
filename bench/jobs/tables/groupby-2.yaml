# db-benchmark groupby query 2.
version: 1
key: [id1, id2]
aggregate:
  v1: sum(v1)
output: {format: csv}
