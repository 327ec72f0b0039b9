# @package _global_
defaults: [_gradient, _self_]

model:
  hidden: ${oc.select:data.small.hidden,1024}
  loss: cosine  # Or infonce, which the next three keys are for.
  joint: 512
  image_dropout: 0.5
  temperature: 0.1
