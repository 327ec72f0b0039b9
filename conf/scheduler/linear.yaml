# The rate falls in a straight line, to 0 at the run's last step.
_target_: phonvis.nn.schedules.linear
warmup_steps: 10
