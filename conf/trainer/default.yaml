# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.accumulate_grad_batches=2.
max_epochs: ???  # Each model sets its own.
max_steps: -1
accelerator: auto
devices: 1
precision: 32-true
log_every_n_steps: 20
