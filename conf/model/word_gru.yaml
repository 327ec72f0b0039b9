# @package _global_
defaults: [phon_gru, _self_]

model:
  name: word_gru
  layers: 1
  min_count: 10
