version: 1
description: The hand-written equivalent of wordcount.kjb.
input: {format: lines}
steps:
  - explode: {field: line, into: word, separator: " "}
key: [word]
aggregate:
  count: count()
