version: 1
description: Lists the blog entries of each category, as JSON.
skip-bad: true
input: {format: lines}
steps:
  # A rejected record skips all later steps, so each counts as invalid until it has passed the checks.
  - count: {counter: invalid}
  - split:
      field: line
      separator: '\t'
      into:
        - generator
        - title
        - feed_author
        - feed_url
        - updated: {type: time, time-layout: "%a %b %e %T %Z %Y", required: true}
        - subject
        - author
        - url
        - published: {type: time, time-layout: "%a %b %e %T %Z %Y", required: true}
        - list
  - require: list startsWith "[" and list endsWith "]"
  - count: {counter: invalid, by: -1}
  - count: {counter: valid}
  - set:
      categories: split(list[1:-1], ", ")
      category: uniq(categories)
      entry: >
        {feed: {generator: generator, title: title, author: feed_author, url: feed_url, updated: updated},
         subject: subject, author: author, url: url, published: published, categories: categories}
  - explode: {field: category}
key: [category]
aggregate:
  entries: list(entry)
