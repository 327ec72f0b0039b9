# @package _global_
defaults:
  - _gradient
  - override /scheduler: plateau
  - _self_

model:
  name: nmt_time
  hidden: ${oc.select:data.small.hidden,512}
  dropout: 0.1
  temperature: 4.0  # Divides the energies of attention.
data:
  batch_size: 32
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,20}
