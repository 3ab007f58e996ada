version: 1
description: Sorts lines by the year that they start with, into a part for each decade.
skip-bad: true
input: {format: lines}
steps:
  - split:
      field: line
      separator: ","
      into: {year: {type: int, required: true}}
      extra: ignore
key: [year]
then:
  - select: [line]
partition:
  ranges: year
  bounds: [1960, 1970, 1980, 1990]
output: {empty-parts: false}
