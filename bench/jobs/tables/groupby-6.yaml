# db-benchmark groupby query 6.
version: 1
key: [id4, id5]
aggregate:
  median_v3: median(v3)
  sd_v3: stddev(v3)
output: {format: csv}
