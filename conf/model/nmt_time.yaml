# @package _global_
model:
  name: nmt_time
  hidden: ${oc.select:data.small.hidden,512}
  lr: ${oc.select:data.small.lr,2.0e-4}
  clip_norm: 5.0
  dropout: 0.1
  temperature: 4.0  # Divides the energies of attention.
data:
  batch_size: 32
trainer:
  max_epochs: ${oc.select:data.small.max_epochs,20}
