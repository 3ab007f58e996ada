# db-benchmark join query 4. Inputs: x, medium.
version: 1
steps:
  - join:
      key: {id5: id5}
      steps:
        - rename: {id1: medium_id1, id2: medium_id2, id4: medium_id4}
output: {format: csv}
