# The rate falls along half a cosine, to 0 at the run's last step.
_target_: phonvis.nn.schedules.cosine
warmup_steps: 0
