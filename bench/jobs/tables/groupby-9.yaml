# db-benchmark groupby query 9.
version: 1
key: [id2, id4]
aggregate:
  r2: corr(v1, v2) ** 2
output: {format: csv}
