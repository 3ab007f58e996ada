# db-benchmark groupby query 5.
version: 1
key: [id6]
aggregate:
  v1: sum(v1)
  v2: sum(v2)
  v3: sum(v3)
output: {format: csv}
