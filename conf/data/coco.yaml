defaults: [_corpus, _self_]

name: coco
path: ???
year: null  # 2014 or 2017; by default 2014 where both are found.
