defaults: [_corpus, _self_]

name: karpathy
path: ???
dataset: null  # coco, flickr8k or flickr30k, where the folder or zip holds several.
restval: true  # Train on COCO's restval images too, as most papers do. With false they are left out.
audio: null  # The folder of Flickr8k Audio or of SpokenCOCO. Without it, a model of speech gets synthetic speech.
