# @package _global_
defaults: [_grounding, _self_]

model:
  name: word_sum
  min_count: 10
