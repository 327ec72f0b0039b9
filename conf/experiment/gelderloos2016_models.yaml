# @package _global_
# Gelderloos and Chrupała (2016): the retrieval table, Figure 3, and with probe.py the tables of probes.
#
# Departures from the paper:
# - Image features are torchvision's VGG-16 weights, not the Caffe ones.
# - The two samples of 5,000 val2014 images are ours, since theirs were not published.
# - Padding is masked, so a caption's output does not depend on its batch.
# - Adam has the standard bias correction. Theirs took early steps up to 6 times larger.
# - Phones are eSpeak NG's, not the original eSpeak's.
# - The boundary probe's folds keep an image's captions together, and its n-gram template is our reading.
# - All seeds are probed and averaged. They probed the seed with the best validation recall at 5.
defaults:
  - override /data: coco

hydra:
  sweeper:
    params:
      model: word_sum,word_gru,phon_gru
      seed: 1,2,3
