defaults: [_corpus, _self_]

name: flickr8k
path: ???
audio: null  # Flickr8k Audio's folder. Without it, a model of speech gets synthetic speech.
