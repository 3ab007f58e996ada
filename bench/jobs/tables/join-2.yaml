# db-benchmark join query 2. Inputs: x, medium.
version: 1
steps:
  - join:
      key: {id2: id2}
      steps:
        - rename: {id1: medium_id1, id4: medium_id4, id5: medium_id5}
output: {format: csv}
