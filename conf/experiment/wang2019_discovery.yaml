# @package _global_
# Wang and Hasegawa-Johnson (2019): Table 1 and Figures 1 to 4. Give data.lists=FLICKR8K_FOLDER for their rows.
#
# Departures from the paper:
# - The rows are rebuilt from Flickr30k Entities, and about one in seven has another set of concepts.
# - Word IoU uses true lengths. Theirs were off by one.
# - SMT stops after 26 iterations, by its tolerance. They ran about 46.
# - The NMT temperature and the rule for hard labels were not released, and are ours.
# - The decoder of nmt_time reads the concepts so far, and not the earlier contexts.
# - With all rows fitted on, the NMT rate is halved by the training loss, and the last epoch is kept.
defaults:
  - override /data: flickr30k_entities
  - override /model: smt

data:
  fit_on: all
  backbone: null

hydra:
  sweeper:
    params:
      model: smt,nmt_time,nmt_concept
      seed: 1,2,3
