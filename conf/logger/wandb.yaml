_target_: phonvis.tasks.wandb_logger.RunLogger
project: ${oc.env:WANDB_PROJECT,phonvis}
entity: ${oc.env:WANDB_ENTITY,null}
tags: []
offline: false  # With no login, runs are offline anyway.
examples: false  # Also upload the figures and tables that hold the corpus's text or images.
