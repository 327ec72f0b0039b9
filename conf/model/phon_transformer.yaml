# @package _global_
defaults: [_grounding, _self_]

model:
  name: phon_transformer
  hidden: ${oc.select:data.small.hidden,256}
  lr: ${oc.select:data.small.lr,4.0e-4}
  layers: 3
  heads: 4
  expansion: 1  # The feed-forward layer's width, in units of hidden. With 1, a block has a GRU layer's size.
  dropout: 0.0
  causal: true  # With false, a phone also attends to those after it.
