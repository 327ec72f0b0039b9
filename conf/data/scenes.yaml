defaults: [_corpus, _self_]

name: scenes
scenes: 1200
backbone: resnet18.a1_in1k
image_size: 96
small:  # Models take these in place of their own defaults.
  hidden: 96
  lr: 2.0e-3
  max_epochs: 8
