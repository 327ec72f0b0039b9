defaults: [_corpus, _self_]

name: table
path: ???
language: null  # Needed for a text column: an eSpeak voice, or letters.
