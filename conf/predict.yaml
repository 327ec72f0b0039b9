defaults:
  - _hydra
  - _self_

checkpoint: ???  # A run folder or a .ckpt.
input: ???  # A table with text, phones or audio; for an aligner, with concepts or a translation too.
output: ???  # A .tsv or .csv for alignments and rankings, or an .npz for vectors.
words: null  # Aligners: a table for each word found, with its own concept. A recogniser: for the times of words.
soft: null  # Aligners: a table for each phone's probability of each concept.
pharaoh: null  # Aligners: a file for i-j pairs.
gallery: null  # Grounding models: a folder of images or an .npz of features, to rank for each utterance.
find: null  # A spotter: a word of the translations, or [several, words], to look for in the recordings.
top: 5
layer: null  # Save this layer's states in the .npz.
data: {}  # Such as data.language, where the input differs from the run's own data.
trainer:
  accelerator: null  # cpu, cuda or auto. By default it is auto, unless the run was kept on the cpu.
