version: 1
description: The hand-written equivalent of examples/pentaho, whose String key sorts months as text.
input:
  format: text
  columns: [client_ip, full_request_date, day, month, month_num: int, year: int, hour, minute, second,
            timezone, http_verb, uri, http_status_code, bytes_returned, referrer, user_agent]
steps:
  - set: {month_text: string(month_num)}
key: [client_ip, year, month_text]
aggregate:
  requests: count()
partition: {modulo: year, parts: 3}
