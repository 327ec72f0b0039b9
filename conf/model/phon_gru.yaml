# @package _global_
defaults: [_grounding, _self_]

model:
  name: phon_gru
  layers: 3
  cell: paper  # Or torch's own gru or lstm, which have no slope and no clip.
  slope: 3.75
  clip: 5.0
  residual: true
