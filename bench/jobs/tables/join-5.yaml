# db-benchmark join query 5. Inputs: x, big.
version: 1
steps:
  - join:
      key: {id3: id3}
      steps:
        - rename: {id1: big_id1, id2: big_id2, id4: big_id4, id5: big_id5, id6: big_id6}
output: {format: csv}
