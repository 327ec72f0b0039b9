# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.val_check_interval=100.
max_epochs: ???  # Each model sets its own.
max_steps: -1
accelerator: auto  # cpu or cuda, for image features and scoring too. auto is cuda if there is one.
devices: 1
precision: 32-true
log_every_n_steps: 20
