# db-benchmark groupby query 1.
version: 1
key: [id1]
aggregate:
  v1: sum(v1)
output: {format: csv}
