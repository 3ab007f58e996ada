version: 1
# Sorting makes one part, where a map-only job writes one for each split.
order: [day]
output:
  format: parquet
