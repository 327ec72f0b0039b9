defaults: [_corpus, _self_]

name: flickr30k
path: ???
