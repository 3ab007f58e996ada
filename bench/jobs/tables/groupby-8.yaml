# db-benchmark groupby query 8.
version: 1
steps:
  - filter: v3 != ""
  - select: [id6, v3]
key: [id6]
order: [v3 desc]
limit: 2
output: {format: csv}
