# A SLURM job for each job of a sweep. Change a key with hydra.launcher.partition=gpu and the like.
defaults: [submitit_slurm, _self_]

timeout_min: 240
max_num_timeout: 20  # A job that runs out of time is requeued, and goes on from its last epoch.
cpus_per_task: 4
mem_gb: 16
gpus_per_node: null
tasks_per_node: 1  # Also with trainer.devices above 1: a run starts its own processes.
