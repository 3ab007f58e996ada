# db-benchmark groupby query 3.
version: 1
key: [id3]
aggregate:
  v1: sum(v1)
  v3: mean(v3)
output: {format: csv}
