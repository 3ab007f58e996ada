# db-benchmark groupby query 4.
version: 1
key: [id4]
aggregate:
  v1: mean(v1)
  v2: mean(v2)
  v3: mean(v3)
output: {format: csv}
