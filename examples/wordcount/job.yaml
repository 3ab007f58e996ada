version: 1
description: Counts how often each word occurs.
input: {format: lines}
steps:
  - explode: {field: line, into: word, pattern: '\w+'}
key: [word]
aggregate:
  count: count()
