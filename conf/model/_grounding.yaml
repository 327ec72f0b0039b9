# @package _global_
model:
  hidden: ${oc.select:data.small.hidden,1024}
  lr: ${oc.select:data.small.lr,2.0e-4}
  clip_norm: 5.0
  loss: cosine  # Or infonce, which the next three keys are for.
  joint: 512
  image_dropout: 0.5
  temperature: 0.1
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,9}
