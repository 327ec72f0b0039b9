defaults: [_corpus, _self_]

name: flickr8k
path: ???
