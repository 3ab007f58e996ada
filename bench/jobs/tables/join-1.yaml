# db-benchmark join query 1. Inputs: x, small.
version: 1
steps:
  - join:
      key: {id1: id1}
      steps:
        - rename: {id4: small_id4}
output: {format: csv}
