# Hydra itself writes nothing into a run's folder, and logs nothing.
defaults:
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${output_dir}
    subdir: ${hydra.job.num}
  job:
    name: phonvis
    chdir: false
  help:
    template: |
      Change a setting with key=value, and a group with group=option.

      == Groups ==
      $APP_CONFIG_GROUPS
      == Settings ==
      $CONFIG
