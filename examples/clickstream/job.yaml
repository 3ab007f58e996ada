version: 1
description: "Sorts clicks by country into three parts: India, the USA and the rest."
skip-bad: true
input: {format: lines}
steps:
  - split: {field: line, separator: '\t', into: [address, referrer, url, agent, country], extra: ignore}
  - select: [country, referrer, url, agent]
key: [country]
partition:
  table: lower(country)
  values: {india: 0, usa: 1}
  other: 2
