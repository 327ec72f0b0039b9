# @package _global_
# Gelderloos and Chrupała (2016): Phon GRU by depth, for Figure 4.
#
# Its departures from the paper are those of gelderloos2016_models.
defaults:
  - override /data: coco
  - override /model: phon_gru

hydra:
  sweeper:
    params:
      model.layers: 1,2,3,4,5
      seed: 1,2,3
