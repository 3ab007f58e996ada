# db-benchmark groupby query 7.
version: 1
key: [id3]
aggregate:
  range_v1_v2: max(v1) - min(v2)
output: {format: csv}
