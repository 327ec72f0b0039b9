# @package _global_
defaults: [_em, _self_]

model:
  name: segmental

  # Finding the words.
  cut_above: 0.5  # A word ends where that is likelier than this. Lower it for shorter words.
  longest: null  # The most phones in a word. By default there is no limit.
  known_bonus: 2.0  # The odds that a string is a word of data.known are multiplied by this for each phone, up to 8.
  sample_phones: 500000  # The search reads this many. A quicker model, taught by the result, cuts any other rows.

  # Grouping them into phrases, each with a concept.
  discount: 2.5  # Taken from each word's count, and given to unseen words.
  # A concept's weight starts at this over the utterance's number of concepts. That is low enough that only strong
  # evidence gives a concept a second head.
  concept_floor: 0.15
  # It can rise to this, over that number and sqrt(1 + the concept's heads elsewhere). So a rare concept is placed by
  # elimination, while a frequent one with no word here, such as a translation's article, goes unused.
  concept_ceiling: 9.0
  tolerance: 5.0e-4  # It has converged once the last three objectives lie within this range.

  # With a number here, the phrase model finds the words instead, and the length of words is set by hand: counts of
  # words of n phones are damped by exp(-this * n^2). 0.18 suits English. The two settings below apply only then.
  length_penalty: null
  # Favours two words over one, against EM's drift towards joining frequent pairs. Words of one phone do not get
  # it, or the classes turn into consonants and vowels.
  word_bonus: 1.5
  # A head's weight is halved for each phone that it falls short of this. Otherwise concepts with no word of their own
  # tear single phones off other words.
  full_head_length: 4
trainer:
  max_epochs: 50
