version: 1
output:
  format: parquet
