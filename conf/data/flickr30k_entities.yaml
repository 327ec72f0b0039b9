defaults: [_corpus, _self_]

name: flickr30k_entities
path: ???
lists: null  # Flickr8k's folder: then only its images are taken, each with its first caption.
language: cmudict  # Or an eSpeak voice.
wordnet: /usr/share/wordnet  # WordNet 3.0's dict folder.
min_count: 1  # A concept of fewer captions becomes NULL.
