# @package _global_
defaults: [nmt_time, _self_]

model:
  name: nmt_concept
