defaults: [_corpus, _self_]

path: ???  # A file or a folder, or [several, of, them].
language: letters
tiers:  # A tier's or a marker's name, [several, names] or none. By default, they are worked out.
  text: null
  translation: null
