# @package _global_
defaults: [_em, _self_]

model:
  name: segmental
  longest: 12  # The most phones in a word.
  length_penalty: 0.18  # Counts of words of n phones are damped by exp(-this * n^2). Raise it for shorter words.
  discount: 2.5  # Taken from each word's count, and given to unseen words.
  # Favours two words over one, against EM's drift towards joining frequent pairs. Words of one phone do not get
  # it, or the classes turn into consonants and vowels.
  word_bonus: 1.5
  # A concept's weight starts at this over the utterance's number of concepts. That is low enough that only strong
  # evidence gives a concept a second head.
  concept_floor: 0.15
  # It can rise to this, over that number and sqrt(1 + the concept's heads elsewhere). So a rare concept is placed by
  # elimination, while a frequent one with no word here, such as a translation's article, goes unused.
  concept_ceiling: 9.0
  # A head's weight is halved for each phone that it falls short of this. Otherwise concepts with no word of their own
  # tear single phones off other words.
  full_head_length: 4
  tolerance: 5.0e-4  # It has converged once the last three objectives lie within this range.
trainer:
  max_epochs: 24
