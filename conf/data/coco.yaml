defaults: [_corpus, _self_]

name: coco
path: ???
year: null  # 2014 or 2017; by default 2014 where both are found.
audio: null  # SpokenCOCO's folder. Without it, a model of speech gets synthetic speech.
