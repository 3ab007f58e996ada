# A distinct count in which most pairs of key and value occur once.
version: 1
key: [id4]
aggregate:
  id3_count: distinct(id3)
output: {format: csv}
