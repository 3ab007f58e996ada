version: 1
parameters: {since: 2025}
input:
  columns: {date: date, amount: decimal}
steps:
  - set: {year: year(date)}
  - filter: year >= ${since}
key: [country, year]
aggregate:
  orders: count()
  total: sum(amount)
partition: {modulo: year, parts: 2}
