# @package _global_
# Wang and Hasegawa-Johnson (2019): Table 2. Give data.lists=FLICKR8K_FOLDER for their rows.
#
# Departures from the paper:
# - The rows are rebuilt from Flickr30k Entities, and about one in seven has another set of concepts.
# - Their table was made by model.scoring=authors, which is not the Eq. 8 that they print. Both are run.
# - A tie counts as its chance of landing in the top k.
defaults:
  - override /data: flickr30k_entities
  - override /model: smt

data:
  backbone: null

hydra:
  sweeper:
    params:
      model.scoring: equation,authors
