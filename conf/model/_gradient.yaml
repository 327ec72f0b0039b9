# @package _global_
model:
  lr: ${oc.select:data.small.lr,2.0e-4}
  clip_norm: 5.0
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,9}
