version: 1
output:
  format: csv
